// The concept tests. A family holds one array for each column, in order of rank.

const verdicts = [["important", ""], ["not shown", "quiet"], ["untestable", "warn"]];
const conceptOf = (family, i) => data.tests.concepts[family.concept[i]];
const largest = (effects) => effects.reduce((most, e) => Math.max(most, Math.abs(e)), Number.MIN_VALUE);
const fixed = (x, digits) => (x < 0 ? "−" : "+") + Math.abs(x).toFixed(digits);
const tone = (family, i) => (family.status[i] !== 0 ? "quiet" : family.effect[i] < 0 ? "against" : "");

function effectCell(family, i, most) {
  const effect = family.effect[i];
  const width = (28 * Math.abs(effect)) / most;
  const digits = clamp(1 - Math.floor(Math.log10(most)), 2, 6);
  return html("span", { class: `effect ${tone(family, i)}` },
    svg("svg", { "aria-hidden": true },
      svg("rect", { x: effect < 0 ? 28 - width : 28, y: 3, width, height: 8 }),
      svg("line", { x1: 28, x2: 28, y1: 0, y2: 14 })),
    fixed(effect, digits),
    family.other?.[i] > Math.abs(effect) ? html("span", { class: "badge quiet", title: `A curve or an interaction reaches ${family.other[i]}` }, "curved") : []);
}

/** Says how much of a concept a row has, from its percentile. */
function amount(percentile) {
  const tail = Math.min(percentile, 100 - percentile);
  if (tail > 40) return "typical";
  return `${percentile < 50 ? "lowest" : "highest"} ${tail < 1 ? Math.max(tail, 0.1).toFixed(1) : Math.round(tail)}%`;
}

/** Lists the columns of a ranking after the concept: a heading, a class, and a cell for each rank. */
function columnsOf(family) {
  const most = largest(family.effect);
  const level = (i) => (family.level?.[i] ? name(family.level[i]) : "");
  const local = family.test === "local";
  return [
    local && (family.amount || family.level) && ["This row has", "brief", (i) => (family.amount?.[i] == null ? level(i) : amount(family.amount[i]))],
    ["Verdict", "", (i) => html("span", { class: `badge ${verdicts[family.status[i]][1]}` }, verdicts[family.status[i]][0])],
    !local && family.level && ["Level", "brief", level],
    ["Effect on the score", "", (i) => effectCell(family, i, most)],
    family.interval && ["Interval", "number", (i) => family.interval[i]?.map((end) => fixed(end, 2)).join(" to ") ?? ""],
    !family.interval && ["Rejection rate", "number", (i) => percent(family.rate[i])],
    !family.interval && ["Stopping time", "number", (i) => (family.rate[i] > 0 ? number(Math.round(family.stop[i])) : "never")],
    ["E\u2011value", "number", (i) => number(family.evalue[i])],
  ].filter(Boolean);
}

/** Fills a ranking table and returns a function that chooses one of its concepts, as a click does. */
function showRanking(id, family, onChoose) {
  const columns = columnsOf(family);
  const buttons = family.concept.map((_, i) => html("button", { class: "plain clip", type: "button" }, name(conceptOf(family, i))));
  const choose = (chosen) => {
    buttons.forEach((button, i) => fill(button, { "aria-pressed": i === chosen, tabindex: i === chosen ? 0 : -1 }, []));
    onChoose(chosen);
  };

  $(id).querySelector("thead").replaceChildren(html("tr", {},
    [["Rank", "number"], ["Concept", ""], ...columns].map(([heading, classes]) => html("th", { class: classes }, heading))));
  $(id).querySelector("tbody").replaceChildren(...buttons.map((button, i) => {
    onArrows(button, () => 0, () => buttons.length - 1, () => i, (next) => {
      choose(next);
      buttons[next].focus();
    });
    return html("tr", { click: () => choose(i) },
      html("td", { class: "number" }, i + 1),
      html("th", { scope: "row" }, button),
      columns.map(([, classes, cell]) => html("td", { class: classes }, cell(i))));
  }));
  const rest = family.total > buttons.length ? ` The first ${buttons.length} are here, and all are in importance.csv.` : "";
  $(id).querySelector(".note").textContent = `Important: ${number(family.important)} of ${number(family.total)} concepts.${rest}`;
  return choose;
}

function wealthPlot(family, chosen) {
  if (!family.wealth?.[chosen]) return null;
  const concept = conceptOf(family, chosen);
  const classes = family.effect[chosen] < 0 ? "against" : "";
  return gamePlot(`Wealth by bet for ${concept}`, data.tests.alpha, [
    ...family.wealth.flatMap((curves, i) => (curves && i !== chosen ? [{ wealth: curves[0], classes: "backdrop" }] : [])),
    ...family.wealth[chosen].map((wealth, i) => ({ wealth, classes, name: i === 0 ? concept : undefined })),
  ]);
}

function contrastPlot(family, chosen) {
  const contrast = family.contrast?.[chosen];
  if (!contrast) return null;
  const outline = (counts) => {
    const total = counts.reduce((a, b) => a + b, 0) || 1;
    const edge = (i) => contrast.low + ((contrast.high - contrast.low) * i) / counts.length;
    return [[contrast.low, 0], ...counts.flatMap((n, i) => [[edge(i), n / total], [edge(i + 1), n / total]]), [contrast.high, 0]];
  };
  const concept = conceptOf(family, chosen);
  return {
    title: `The score with and without ${concept}`,
    x: { label: "Score", include: [family.score] },
    mark: family.score === undefined ? undefined : { x: family.score, label: "this row" },
    y: { label: "Share of draws", format: percent },
    series: [
      { name: "without", points: outline(contrast.without), classes: "area quiet" },
      { name: `with ${concept}`, points: outline(contrast.with), classes: `area ${family.effect[chosen] < 0 ? "against" : ""}` },
    ],
  };
}

/** Shows every class against every concept, when there are few enough to take in. */
function showMatrix(families, current, go) {
  const { concepts } = data.tests;
  $("matrix").hidden = families.length < 2 || families.length > 30 || concepts.length > 50;
  if ($("matrix").hidden) return;
  const most = largest(families.flatMap((f) => f.effect));
  const cell = (family, concept) => {
    const i = family.concept.indexOf(concept);
    if (i < 0) return html("td");
    const title = `${concepts[concept]} for ${family.class}: ${verdicts[family.status[i]][0]}, effect ${signed(family.effect[i])}`;
    const td = html("td", { class: tone(family, i), title, click: () => go(family, i) });
    if (family.status[i] !== 0) return td;
    td.append(family.effect[i] < 0 ? "−" : "+");
    td.style.setProperty("--strength", `${10 + (60 * Math.abs(family.effect[i])) / most}%`);
    return td;
  };
  $("matrix").querySelector("table").replaceChildren(
    html("thead", {}, html("tr", {}, html("th", {}, "Class"), concepts.map((c) => html("th", { scope: "col" }, name(c))))),
    html("tbody", {}, families.map((family) => html("tr", { class: family === current ? "chosen" : "" },
      html("th", { scope: "row" }, name(family.class)), concepts.map((_, c) => cell(family, c))))));
}

function setUpClasses(families) {
  const plot = chart($("wealth"));
  function show(concept = 0) {
    const test = $("test").value;
    const peers = families.filter((f) => f.test === test);
    const family = peers.find((f) => f.class === data.tests.classes[$("class").selectedIndex]);
    for (const note of $("concepts").querySelectorAll("[data-test]")) note.hidden = note.dataset.test !== test;
    showMatrix(peers, family, (next, i) => {
      $("class").selectedIndex = data.tests.classes.indexOf(next.class);
      show(i);
    });
    showRanking("class-ranking", family, (i) => plot(wealthPlot(family, i)))(concept);
  }
  $("test").addEventListener("change", () => show());
  $("class").addEventListener("change", () => show());
  show();
}

function setUpRows(families) {
  const plot = chart($("contrast"));
  function show() {
    const row = Number($("picker").querySelector(":checked").value);
    const own = families.filter((f) => f.row === row);
    const family = own.find((f) => f.size === Number($("size")?.value)) ?? own[0];
    $("row-ranking").querySelector("h3").replaceChildren("Why ", html("bdi", {}, family.id), " scores as ", html("bdi", {}, family.class));
    showRanking("row-ranking", family, (i) => plot(contrastPlot(family, i)))(0);
  }
  $("rows").addEventListener("change", show);
  show();
}

if ($("concepts")) setUpClasses(data.tests.families.filter((f) => f.test !== "local"));
if ($("rows")) setUpRows(data.tests.families.filter((f) => f.test === "local"));
if (data.drift) chart($("drift"))(gamePlot("Wealth by bet in the drift test", data.drift.alpha, [data.drift]));
