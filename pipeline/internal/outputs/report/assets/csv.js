// CSV files. Text that a spreadsheet would run as a formula gets an apostrophe before it,
// and so does text that starts with one. So a reader can take exactly one off.

function saveCSV(filename, lines) {
  const cell = (value) => (typeof value === "string" ? `"${value.replace(/^(?=\s*[=+\-@]|['\t\r])/, "'").replaceAll('"', '""')}"` : (value ?? ""));
  const text = lines.map((line) => `${line.map(cell).join(",")}\r\n`).join("");
  const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" })); // the mark has Excel read it as UTF-8
  html("a", { href, download: filename }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Returns an object for each line that is not blank, or null if the header lacks one of the columns. */
function readCSV(text, columns) {
  const delimiter = text.match(/[,;\t]/)?.[0] ?? ",";
  const lines = [[]];
  for (const [, quoted, bare, end] of text.matchAll(new RegExp(`(?:"([^"]*(?:""[^"]*)*)"|([^${delimiter}\\r\\n]*))(${delimiter}|\\r\\n?|\\n|$)`, "g"))) {
    lines.at(-1).push((quoted?.replaceAll('""', '"') ?? bare).replace(/^'/, ""));
    if (end !== delimiter) lines.push([]);
  }
  const [first = [], ...rest] = lines.filter((line) => line.some((value) => value.trim()));
  const header = first.map((name) => name.trim().toLowerCase());
  if (!columns.every((column) => header.includes(column))) return null;
  return rest.map((line) => Object.fromEntries(columns.map((column) => [column, line[header.indexOf(column)] ?? ""])));
}
