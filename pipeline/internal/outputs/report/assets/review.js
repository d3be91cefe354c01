// The review: going through a list row by row, and the decisions that come of it.

const listTitles = { suspects: "Doubtful label", outliers: "Outlier", piles: "Repeated row", conflicts: "Label conflict", leaks: "Leaked row" };
const labelText = (i) => (i === undefined ? "" : full(data.labels[i]));

/** By a row's number, its line of the decisions' file. Those of rows that this page lacks are carried along. */
const decisions = new Map();
const decisionColumns = ["row", "id", "label", "text", "decision", "new_label", "data"];
const choices = ["keep", "relabel", "drop"];

function lineOf(key, decision, newLabel) {
  const row = rowOf(key);
  const text = [...(row.text ?? "")].slice(0, 60).join("");
  return { row: key, id: full(row.id), label: labelText(row.label), text, decision, new_label: newLabel, data: data.review.data };
}

/** Tells whether a line is about this table. Tables of one shape may share a mark, so its row must agree too. */
function isOurs(line) {
  const row = rowOf(line.row);
  const alike = (a, b) => a === b || (a !== "" && b !== "" && Number(a) === Number(b)) || (/^(true|false)$/.test(b) && a.toLowerCase() === b); // as after a spreadsheet
  return line.data === data.review.data && (!row || (alike(line.id, full(row.id)) && alike(line.label, labelText(row.label))));
}

/** Reads or changes what the browser keeps, which other tabs share. It returns null where a page may keep nothing, as in a notebook. */
function stored(change) {
  try {
    const place = `embaudit ${data.review.data}`;
    const lines = JSON.parse(localStorage.getItem(place) ?? "{}");
    if (change) localStorage.setItem(place, JSON.stringify({ ...lines, ...change }));
    return lines;
  } catch {
    return null;
  }
}

/** Takes lines by their rows, of which undefined withdraws a decision. */
function decide(lines) {
  for (const [key, line] of Object.entries(lines)) {
    if (line) decisions.set(key, line);
    else decisions.delete(key);
  }
  showDecisions(stored(lines) !== null);
}

function showDecisions(kept) {
  const counts = choices.map((choice) => `${number([...decisions.values()].filter((line) => line.decision === choice).length)} to ${choice}`);
  $("decided").textContent = (decisions.size ? `Decided so far: ${counts.join(", ")}. ` : "Nothing is decided yet. ") +
    (kept ? "This browser keeps your decisions." : "This page cannot keep decisions through a reload, so save them.");
  $("save").disabled = !decisions.size;
  for (const card of $("faults").querySelectorAll("[data-row]")) card.dataset.decision = decisions.get(card.dataset.row)?.decision ?? "";
  for (const [id, { entries }] of Object.entries(data.review.lists)) {
    const done = entries.filter((entry) => decisions.has(String(entry.row))).length;
    $(id).querySelector(".done").textContent = done ? ` ${number(done)} decided.` : "";
  }
}

async function loadDecisions(file) {
  const lines = readCSV(await file.text(), decisionColumns);
  if (!lines) return `Nothing was loaded: ${file.name} does not have the columns ${decisionColumns.join(", ")}.`;
  for (const line of lines) {
    line.decision = line.decision.trim().toLowerCase();
    if (!isOurs(line)) return `Nothing was loaded: ${file.name} is from other data, going by its row ${line.row}.`;
    if (!choices.includes(line.decision) || (line.decision === "relabel" && !line.new_label)) return `Nothing was loaded: row ${line.row} needs keep, drop, or relabel with a new label.`;
  }
  decide(Object.fromEntries(lines.map((line) => [line.row, line])));
  return `Loaded ${number(lines.length)} from ${file.name}.`;
}

function downloadList(id) {
  const columns = {
    suspects: { suggested_label: (row) => labelText(row.suggested), label_doubt: (row) => row.doubt },
    outliers: { outlier_score: (row) => row.outlier },
    piles: { kept_row: (_, entry) => entry.other, kept_id: (_, entry) => full(rowOf(entry.other).id), copies: (_, entry) => entry.copies },
    conflicts: { kept_row: (_, entry) => entry.other, kept_label: (_, entry) => labelText(rowOf(entry.other).label) },
    leaks: { leaked_from_row: (_, entry) => entry.other, leaked_from_id: (_, entry) => full(rowOf(entry.other).id) },
  }[id];
  const lines = data.review.lists[id].entries.map((entry) => {
    const row = rowOf(entry.row);
    return [entry.row, full(row.id), labelText(row.label), ...Object.values(columns).map((cell) => cell(row, entry)), row.text];
  });
  saveCSV(`${id === "piles" ? "copies" : id}.csv`, [["row", "id", "label", ...Object.keys(columns), "text"], ...lines]);
}

/** Returns the rows that share a set of copies with one, or that it leaked from: the one to keep first. */
function matesOf(key) {
  const entries = ["piles", "conflicts", "leaks"].flatMap((id) => data.review.lists[id]?.entries ?? []);
  const others = new Set(entries.filter((e) => String(e.row) === key || (e.copies && String(e.other) === key)).map((e) => e.other));
  const members = entries.filter((e) => e.copies && others.has(e.other));
  return { mates: [...new Set([...others, ...members.map((e) => e.row)])].filter((row) => String(row) !== key), copies: members[0]?.copies };
}

function setUpReview() {
  for (const id of Object.keys(data.review.lists)) if (!$(id)?.querySelector("[data-review]")) delete data.review.lists[id]; // its panel cannot tell
  const listed = () => (Object.hasOwn(data.review.lists, view.get("review")) ? data.review.lists[view.get("review")] : { entries: [] });
  const place = () => listed().entries.findIndex((entry) => String(entry.row) === view.get("row"));
  const step = (by) => place() >= 0 && listed().entries[place() + by] && go({ row: listed().entries[place() + by].row, why: null }, { replace: true });

  function showRow() {
    const key = view.get("row");
    const [row, line, at] = [rowOf(key), decisions.get(key), place()];
    const { mates, copies } = row ? matesOf(key) : { mates: [] };
    $("deciding").hidden = !row || key.startsWith("b");
    $("opened-mates").hidden = !mates.length;
    $("opened-mates").querySelector("h3").textContent = copies ? `Its copies: ${number(mates.length)} of ${number(copies - 1)}` : "The row that it repeats";
    $("opened-mates").querySelector("ul").replaceChildren(...mates.map((mate) => html("li", {}, cardOf(mate))));
    const kept = view.get("review") === "conflicts" && at >= 0 ? rowOf(listed().entries[at].other) : undefined;
    $("new-label").value = line?.new_label || labelText(kept && kept.label !== row.label ? kept.label : row?.suggested);
    for (const choice of choices) $(choice).setAttribute("aria-pressed", line?.decision === choice);
    $("stepping").hidden = at < 0;
    $("place").textContent = at < 0 ? "" : `${listTitles[view.get("review")]} ${number(at + 1)} of ${number(listed().entries.length)}`;
    [$("previous").disabled, $("following").disabled] = [at < 1, at === listed().entries.length - 1];
  }

  function choose(choice) {
    const [key, newLabel] = [view.get("row"), choice === "relabel" ? $("new-label").value.trim() : ""];
    if (choice === "relabel" && !newLabel) return $("new-label").focus();
    const before = decisions.get(key);
    const undone = before?.decision === choice && before.new_label === newLabel;
    decide({ [key]: undone ? undefined : lineOf(key, choice, newLabel) });
    showRow();
    if (!undone) step(1);
  }

  const actions = { k: () => choose("keep"), r: () => choose("relabel"), d: () => choose("drop"), l: () => $("new-label").select(), arrowleft: () => step(-1), arrowright: () => step(1) };
  for (const [id, key] of Object.entries({ keep: "k", relabel: "r", drop: "d", previous: "arrowleft", following: "arrowright" })) $(id).addEventListener("click", actions[key]);
  addEventListener("keydown", (event) => {
    const action = event.target === $("new-label") ? event.key === "Enter" && actions.r : actions[event.key?.toLowerCase()];
    if (!action || !$("opened").open || $("by-hand").open || $("deciding").hidden || event.target.matches("select")) return;
    if (event.defaultPrevented || event.isComposing || event.ctrlKey || event.metaKey || event.altKey || (event.repeat && !event.key.startsWith("Arrow"))) return;
    event.preventDefault();
    if (action === actions.l) $("new-label").focus();
    action();
  });
  watch(() => [view.get("row"), view.get("review")], showRow);

  $("labels").append(...data.review.labels.map((i) => html("option", { value: labelText(i) })));
  for (const [id, { entries }] of Object.entries(data.review.lists)) {
    const first = () => entries.find((entry) => !decisions.has(String(entry.row))) ?? entries[0];
    $(id).querySelector("[data-review]").addEventListener("click", () => go({ row: first().row, review: id }, { anchor: id }));
    $(id).querySelector("[data-download]").addEventListener("click", () => downloadList(id));
  }
  $("save").addEventListener("click", () => {
    const lines = [...decisions.values()].sort((a, b) => a.row - b.row);
    saveCSV("decisions.csv", [decisionColumns, ...lines.map((line) => decisionColumns.map((column) => line[column]))]);
  });
  $("load").addEventListener("click", () => $("decisions-file").click());
  $("decisions-file").addEventListener("change", async ({ target }) => {
    if (target.files.length) $("loaded").textContent = await loadDecisions(target.files[0]);
    target.value = "";
  });

  function recall() {
    const lines = stored();
    decisions.clear();
    for (const line of Object.values(lines ?? {}).filter(isOurs)) decisions.set(line.row, line);
    showDecisions(lines !== null);
  }
  addEventListener("storage", recall);
  recall();
}

if ($("decisions")) setUpReview();
