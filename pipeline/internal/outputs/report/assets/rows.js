// Rows: their cards, their ids, and the dialog in which any of them opens.

const rowOf = (key) => (Object.hasOwn(data.rows, key) ? data.rows[key] : undefined);
const rowIn = (element) => rowOf(element.querySelector("[data-row]").dataset.row);

// The page holds each image once: in the row's first card, or else in the data.
for (const image of document.querySelectorAll("[data-row] img[src]")) rowOf(image.parentNode.dataset.row).image = image.src;
for (const image of document.querySelectorAll("[data-row] img:not([src])")) image.src = rowOf(image.parentNode.dataset.row).image;

function previewOf(row) {
  if (row.image) return [html("img", { src: row.image, alt: "" })];
  if (row.text) return [html("q", { dir: "auto" }, row.text)];
  return row.blank || row.bare ? [html("i", {}, row.blank ? "(blank text)" : "(no room for its preview)")] : [];
}

function cardOf(key) {
  const row = rowOf(key);
  return html("a", { class: "row", href: linkTo("", { row: key }), "data-row": key },
    previewOf(row), row.label === undefined ? [] : label(row.label), row.doubt > 0.5 ? html("i", { class: "doubted" }, "doubtful label") : [], html("small", {}, name(row.id)));
}

// Ids are copied as JSON, which Python and YAML read too, and which no spreadsheet runs.
for (const button of document.querySelectorAll("[data-copy]")) {
  button.addEventListener("click", () => {
    const place = $(button.dataset.copy);
    const inView = () => [...(place.matches("ol") ? place : place.querySelector(".strip")).children].filter((item) => !item.hidden).map(rowIn);
    const ids = (data.review?.lists[place.id]?.entries.map((entry) => rowOf(entry.row)) ?? inView()).map((row) => full(row.id));
    copy(button, JSON.stringify(ids), `Copied ${number(ids.length)}`);
  });
}

function labelFact({ label: own, doubt, suggested }) {
  const words = [html("span", { class: `label ${data.hues[own] ?? ""}` }, name(full(data.labels[own])))];
  words.push(...(doubt > 0.5 ? [" ", badge("warn", "doubtful")] : ["."]));
  if (doubt !== undefined) words.push(` The chance that it is wrong is ${doubt < 0.01 ? "under 1%" : percent(doubt)}.`);
  if (suggested !== undefined) words.push(doubt > 0.5 ? " Its embedding suggests " : " If it is, the likeliest label is ", html("b", {}, name(full(data.labels[suggested]))), ".");
  return words;
}

/** Lists what is known of a row, as pairs of a term and its description. */
function factsOf(key, row) {
  const other = (number, words = `row ${number}`) => (rowOf(number) ? html("a", { href: linkTo("", { row: number }) }, words) : words);
  const score = row.outlier !== undefined && `Its score is ${number(row.outlier)}, and outliers score over ${number(data.fence)}.`;
  return [
    ...(row.roles ?? []).map((role) => [html("a", { href: `#${role.anchor}` }, role.name), role.words]),
    row.label !== undefined && ["Label", labelFact(row)],
    score && ["Outlier", row.outlier > data.fence ? [badge("warn", "yes"), ` ${score}`] : `No. ${score}`],
    row.copyOf !== undefined && ["Copy", [badge("warn", "yes"), " It repeats ", other(row.copyOf), "."]],
    row.conflict && ["Conflict", [badge("warn", "yes"), " A copy of it has another label."]],
    row.copyOf === undefined && row.nearCopyOf !== undefined && ["Near copy", [badge("warn", "yes"), " It nearly repeats ", other(row.nearCopyOf), "."]],
    row.leakOf !== undefined && ["Leaked", [badge("warn", "yes"), " A larger split has ", other(row.leakOf), "."]],
    row.nearest && ["Most alike", ["Of all rows, ", other(row.nearest[0]), `, at a similarity of ${row.nearest[1]}.`]],
    row.isNew && ["New", [badge("warn", "yes"), " The baseline has no rows of its kind."]],
    row.prototype !== undefined && String(row.prototype) !== key && ["Nearest", other(row.prototype, rowOf(row.prototype).roles[0].name)],
    ["Row", key.startsWith("b") ? `${key.slice(1)} of the baseline's input` : `${key} of the input, counted from 0`],
  ].filter(Boolean);
}

function showNeighbours(key, row) {
  const near = (row.near ?? []).filter(rowOf);
  $("opened-near").querySelector("ul").replaceChildren(...near.map((number) => html("li", {}, cardOf(number))));
  const among = row.nearAmongAll && near.length === row.near.length ? "all rows, without copies" : `the ${number(data.candidates)} rows that the audit kept for this page`;
  $("opened-near").querySelector(".note").textContent = near.length
    ? `The nearest among ${among}.`
    : `The audit kept no neighbours of ${key.startsWith("b") ? "the baseline's rows" : "this row"}.`;
}

function contrastPlot(family, chosen) {
  const contrast = family.contrast?.[chosen];
  if (!contrast) return null;
  const outline = (counts) => {
    const total = counts.reduce((a, b) => a + b, 0) || 1;
    const edge = (i) => contrast.low + ((contrast.high - contrast.low) * i) / counts.length;
    return [[contrast.low, 0], ...counts.flatMap((n, i) => [[edge(i), n / total], [edge(i + 1), n / total]]), [contrast.high, 0]];
  };
  const concept = short(conceptOf(family, chosen));
  return {
    title: `The score with this row's amount of ${concept}, and with a usual one`,
    x: { label: "Score", include: [family.score] },
    mark: family.score === undefined ? undefined : { x: family.score, label: "this row" },
    y: { label: "Share of rows", format: percent },
    series: [
      { name: "a usual amount", points: outline(contrast.without), classes: "area quiet" },
      { name: "as this row", points: outline(contrast.with), classes: `area ${family.effect[chosen] < 0 ? "against" : ""}` },
    ],
  };
}

const explanationsOf = (key) => data.tests.families.filter((family) => String(family.row) === key);

/** Names the few concepts that move a row's score most. */
function becauseOf(family) {
  const leaders = family.concept.map((_, i) => i).filter((i) => hasSign(family, i)).slice(0, 3);
  if (!leaders.length) return ["No concept is known to move this row's score."];
  return leaders.flatMap((i) => {
    const concept = html("b", {}, name(conceptOf(family, i)));
    const has = family.level?.[i] ? ["Its ", concept, ", ", name(family.level[i]), ","] : ["Its ", concept, family.amount?.[i] == null ? "" : ` (${amount(family.amount[i])})`];
    return [...has, ` ${family.effect[i] < 0 ? "lowers" : "raises"} the score by ${Math.abs(family.effect[i]).toFixed(2)}. `];
  });
}

function showConcepts(key, row) {
  const amounts = (row.amounts ?? []).map(([term, percentile]) =>
    [" ", html("span", { class: `badge ${percentile < 50 ? "against" : ""}` }, name(data.terms[term]), `: ${amount(percentile)}`)]);
  $("opened-amounts").replaceChildren(...(amounts.length ? ["Compared with other rows, it stands out most in", ...amounts.flat()] : []));
  $("opened-concepts").hidden = key.startsWith("b");
  $("unexplained").hidden = $("opened-amounts").hidden = explanationsOf(key).length > 0;
  $("unexplained").querySelector("code").textContent = `importance:\n  explain: ${JSON.stringify([full(row.id)])}`;
  if ($("explanation")) $("explanation").hidden = !$("unexplained").hidden;
}

function setUpExplanations() {
  const sizes = new Set(data.tests.families.flatMap((family) => family.size ?? []));
  $("size").append(...[...sizes].map((size) => option(String(size))));
  $("size").closest(".controls").hidden = sizes.size < 2;
  bind($("size"), "size");

  const plot = chart($("contrast"));
  const current = () => explanationsOf(view.get("row")).find((family) => String(family.size) === $("size").value);
  watch(() => [view.get("row"), $("size").value], () => {
    if (!current()) return;
    $("explanation").querySelector("h4").replaceChildren("Why it scores as ", name(data.labels[current().class]));
    $("because").replaceChildren(...becauseOf(current()));
    showRanking($("row-ranking"), current(), { key: "why", evidence: $("contrast") });
  });
  watch(() => [view.get("row"), $("size").value, view.get("why")], () => {
    if (current()) plot(contrastPlot(current(), markChosen($("row-ranking"), current(), "why")));
  });
}

function setUpDialog() {
  const dialog = $("opened");
  $("close").addEventListener("click", closeRow);
  dialog.addEventListener("close", () => rowOf(view.get("row")) && !dialog.open && closeRow()); // as by Escape
  dialog.addEventListener("click", (event) => {
    const box = dialog.getBoundingClientRect();
    if (event.target === dialog && (event.x < box.left || event.x > box.right || event.y < box.top || event.y > box.bottom)) closeRow();
  });
  $("copy-id").addEventListener("click", () => copy($("copy-id"), full(rowOf(view.get("row")).id), "Copied"));

  watch(() => view.get("row"), (key) => {
    const row = rowOf(key);
    if (!row) return dialog.close();
    $("opened-id").replaceChildren(name(full(row.id)));
    $("opened-preview").replaceChildren(...previewOf(row));
    $("opened-facts").replaceChildren(...factsOf(key, row).flatMap(([term, words]) => [html("dt", {}, term), html("dd", {}, words)]));
    showNeighbours(key, row);
    if (data.tests) showConcepts(key, row);
    if (!dialog.open) dialog.showModal();
    $("opened-id").focus(); // and not Close, which the Enter that opened the row might press
    dialog.scrollTop = 0;
  });
}

setUpDialog();
if ($("explanation")) setUpExplanations();
