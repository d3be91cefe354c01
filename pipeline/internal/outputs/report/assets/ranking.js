// Tables of concepts. A family holds one array for each column, in order of rank.

const verdicts = [["important", ""], ["not shown", "quiet"], ["untestable", "warn"]];
const isImportant = (family, i) => family?.status[i] === 0;
/** Tells whether a concept is important, and its interval does not reach across 0. */
const hasSign = (family, i) => isImportant(family, i) && !(family.interval?.[i]?.[0] < 0 && family.interval[i][1] > 0);
const conceptOf = (family, i) => data.terms[family.concept[i]];
const rankOf = (family, concept) => family?.concept.findIndex((term) => full(data.terms[term]) === concept) ?? -1;
const largest = (effects) => effects.reduce((most, e) => Math.max(most, Math.abs(e)), Number.MIN_VALUE);
const fixed = (x, digits = 2) => (x < 0 ? "−" : "+") + Math.abs(x).toFixed(digits);
const tone = (family, i) => (!isImportant(family, i) ? "quiet" : family.effect[i] < 0 ? "against" : "");

/** Returns the e-value from which a concept is important. Under e-BH it falls as more of its family are. */
const barOf = (family, i) => (data.tests.ebh ? family.total / (family.important + !isImportant(family, i)) : 1) / data.tests.alpha;

function intervalOf(family, i) {
  const [low, high] = family.interval[i];
  // No correlation has so wide an interval. Some local effects in stored audits do.
  return high - low > 5 ? "size unknown" : `${fixed(low)} to ${fixed(high)}`;
}

/** Says how much of a concept a row has, from its percentile. */
function amount(percentile) {
  const tail = Math.min(percentile, 100 - percentile);
  if (tail > 40) return "typical";
  return `${percentile < 50 ? "lowest" : "highest"} ${tail < 1 ? Math.max(tail, 0.1).toFixed(1) : Math.round(tail)}%`;
}

/** Says how a test did on its placebos. */
function checkOf(test) {
  const check = data.tests.checks[test];
  if (!check) return ["This test's false alarms were not measured."];
  const rate = `${check.rejections} of ${check.tests} `;
  const placebos = html("a", { href: "#placebos" }, "placebos");
  const allowed = percent(data.tests.alpha);
  if (check.excessive) return [badge("warn", "do not trust “important”"), ` This test was fooled by ${rate}`, placebos, `, where ${allowed} is allowed.`];
  return [badge("good", `${percent(Number((check.rejections / check.tests).toPrecision(2)))} false alarms`), ` At worst, this test was fooled by ${rate}`, placebos, `. It allows ${allowed}.`];
}

function effectCell(family, i, most) {
  const at = (effect) => clamp(42 + (28 * effect) / most, 0, 84);
  const [low, high] = family.interval?.[i] ?? [0, family.effect[i]];
  return html("span", { class: `effect ${tone(family, i)}` },
    svg("svg", { "aria-hidden": true },
      svg("line", { x1: at(0), x2: at(0), y1: 0, y2: 14 }),
      (family.bound?.[i] == null ? [] : [-1, 1]).map((side) => svg("line", { class: "bound", x1: at(side * family.bound[i]), x2: at(side * family.bound[i]), y1: 0, y2: 14 })),
      svg("line", { class: "interval", x1: at(low), x2: at(high), y1: 7, y2: 7 }),
      svg("circle", { cx: at(family.effect[i]), cy: 7, r: 3.5 })),
    fixed(family.effect[i], clamp(1 - Math.floor(Math.log10(most)), 2, 6)),
    family.interval?.[i] ? html("small", {}, intervalOf(family, i)) : []);
}

/** Lists the columns of a ranking after the concept: a heading, a class, and a cell for each rank. */
function columnsOf(family, flips) {
  const most = largest([...family.effect, ...(family.bound ?? [])]);
  const level = (i) => (family.level?.[i] ? name(family.level[i]) : "");
  const verdict = (i) => [
    badge(verdicts[family.status[i]][1], verdicts[family.status[i]][0]),
    family.other?.[i] > Math.abs(family.effect[i]) ? badge("quiet", "curved") : [],
    family.bound?.[i] == null ? [] : badge("quiet", `bound ±${number(family.bound[i])}`),
    flips(i) ? badge("warn", "sign differs") : [],
  ];
  const local = family.test === "local";
  return [
    local && (family.amount || family.level) && ["This row has", "about", (i) => (family.amount?.[i] == null ? level(i) : amount(family.amount[i]))],
    !local && family.level && ["Level", "about", level],
    [family.interval ? "Effect, and its interval" : "Effect", "", (i) => effectCell(family, i, most)],
    ["Verdict", "", verdict],
    family.rate && ["Rejection rate", "number", (i) => percent(family.rate[i])],
    family.rate && ["Stopping time", "number minor", (i) => (family.rate[i] > 0 ? number(Math.round(family.stop[i])) : "never")],
    ["E\u2011value", "number minor", (i) => number(family.evalue[i])],
  ].filter(Boolean);
}

/** Returns the ranks of the concepts whose names hold a text, in some order. */
function ranksOf(family, query = "", order = "rank") {
  const text = (i) => full(conceptOf(family, i));
  const compare = {
    rank: () => 0,
    effect: (a, b) => family.effect[b] - family.effect[a],
    name: (a, b) => text(a).localeCompare(text(b), "en", { numeric: true }),
  }[order];
  return [...family.concept.keys()].filter((i) => text(i).toLowerCase().includes(query.trim().toLowerCase())).sort(compare);
}

/** Fills a ranking table, whose chosen concept is the setting with that key. A click brings its evidence into view. */
function showRanking(table, family, { key, anchor, evidence, flips = () => false, ranks = ranksOf(family) }) {
  const columns = columnsOf(family, flips);
  const choose = (i, replace) => go({ [key]: full(conceptOf(family, i)) }, { anchor, replace });
  const buttons = ranks.map((i) => html("button", { class: "plain", type: "button", "data-rank": i }, name(conceptOf(family, i))));
  const click = (i) => {
    choose(i, false);
    if (evidence.getBoundingClientRect().top >= table.getBoundingClientRect().bottom) evidence.scrollIntoView({ block: "nearest" });
  };

  table.querySelector(".check").replaceChildren(...checkOf(family.test));
  table.querySelector("thead").replaceChildren(html("tr", {}, [["Concept", ""], ...columns].map(([heading, classes]) => html("th", { class: classes }, heading))));
  table.querySelector("tbody").replaceChildren(...buttons.map((button, k) => {
    onArrows(button, () => 0, () => buttons.length - 1, () => k, (next) => {
      choose(ranks[next], true);
      buttons[next].focus();
    });
    return html("tr", { click: () => click(ranks[k]) },
      html("th", { scope: "row" }, button),
      columns.map(([, classes, cell]) => html("td", { class: classes }, cell(ranks[k]))));
  }));
  const rest = family.total > buttons.length ? ` ${number(buttons.length)} of them are here, and all` : " All";
  table.querySelector("[role=status]").textContent = `Important: ${number(family.important)} of ${number(family.total)}.${rest} are in importance.csv.`;
}

/** Marks the chosen concept of a ranking, and returns its rank. That is the first if none is chosen, and -1 if the page lacks it. */
function markChosen(table, family, key) {
  const chosen = view.has(key) ? rankOf(family, view.get(key)) : 0;
  const buttons = [...table.querySelectorAll("tbody button")];
  const pressed = buttons.find((button) => Number(button.dataset.rank) === chosen);
  for (const button of buttons) fill(button, { "aria-pressed": button === pressed, tabindex: button === (pressed ?? buttons[0]) ? 0 : -1 }, []);
  const [box, line] = [table.querySelector(".ranking"), pressed?.closest("tr")];
  if (line && (line.offsetTop < box.scrollTop || line.offsetTop + line.offsetHeight > box.scrollTop + box.clientHeight)) box.scrollTop = line.offsetTop - box.clientHeight / 2;
  return chosen;
}
