// The prototypes, the criticisms, and the curves of how well the prototypes fit.

const wordsOf = (row) => [row.text, full(data.labels[row.label] ?? ""), full(row.id)].join("\n").toLowerCase();

/** Lists the rows that match and are no prototypes, with any whose id is the very text first. */
function showOthersFound(query, prototypes) {
  const most = 24;
  const isExact = (key) => full(rowOf(key).id).toLowerCase() === query;
  const keys = query ? Object.keys(data.rows).filter((key) => !key.startsWith("b") && !prototypes.has(rowOf(key)) && wordsOf(rowOf(key)).includes(query)) : [];
  $("found").hidden = !query;
  $("found").querySelector("h4").textContent = keys.length
    ? `Other rows on this page: ${number(Math.min(keys.length, most))} of ${number(keys.length)} found`
    : "No other row on this page matches. The page holds only some of the table's rows.";
  $("found").querySelector("ul").replaceChildren(...keys.sort((a, b) => isExact(b) - isExact(a)).slice(0, most).map((key) => html("li", {}, cardOf(key))));
}

function setUpGallery() {
  const page = document.body.classList.contains("wordy") || innerWidth < 600 ? 12 : 30;
  const cards = [...$("gallery").children];
  const rows = new Map(cards.map((card) => [card, rowIn(card)]));
  const labelOf = (card) => full(data.labels[rows.get(card).label] ?? "");
  const words = cards.map((card) => wordsOf(rows.get(card)));
  const orders = {
    picked: () => 0,
    share: (a, b) => b.dataset.rows - a.dataset.rows,
    label: (a, b) => labelOf(a).localeCompare(labelOf(b), "en", { numeric: true }),
  };
  const limit = () => Math.max(Number(view.get("show")) || 0, page);
  const wanted = () => (view.anchor.startsWith("prototype-") ? $(view.anchor) : null);
  let found;

  bind($("find"), "find", "prototypes");
  bind($("order"), "order", "prototypes");
  watch(() => [$("find").value, $("order").value, limit(), wanted()?.id], () => {
    const query = $("find").value.trim().toLowerCase();
    found = cards.filter((card, i) => words[i].includes(query) || card === wanted()).sort(orders[$("order").value]);
    showOthersFound(query, new Set(rows.values()));
    for (const card of cards) card.hidden = true;
    // Those beyond the limit are hidden on screens only, so that printing has them all.
    for (const [i, card] of found.entries()) {
      card.hidden = false;
      card.classList.toggle("on-paper", i >= limit() && card !== wanted());
    }
    $("gallery").append(...found);
    const shown = found.filter((card) => !card.classList.contains("on-paper")).length;
    const total = query ? `${number(found.length)} found, among ${number(cards.length)}` : number(cards.length);
    $("shown").textContent = `Showing ${number(shown)} of ${total}`;
    $("printed").textContent = `All ${total}`;
    $("more").hidden = shown === found.length;
  });
  $("more").addEventListener("click", () => {
    const next = limit();
    go({ show: 3 * next }, { anchor: "prototypes" });
    found[next].querySelector("a").focus();
  });
}

function setUpCriticisms() {
  bind($("sort"), "sort", "criticisms");
  const cards = [...$("pairs").children];
  watch(() => $("sort").value, (by) => $("pairs").append(...cards.toSorted((a, b) => b.dataset[by] - a.dataset[by])));
}

function setUpCurves({ mmd2, random, holdout }) {
  const counted = (values) => values.map((v, i) => [i + 1, v]);
  const x = { label: "Number of prototypes", whole: true, include: [0] };
  chart($("mmd2"), { readout: true })({
    title: "MMD² by number of prototypes, against random rows",
    x,
    y: { label: "MMD² (lower is better)", log: true },
    series: [
      { name: "prototypes", points: counted(mmd2) },
      { name: "random rows", points: counted(random), classes: "quiet" },
    ],
  });
  if (!holdout) return;
  chart($("holdout"), { readout: true })({
    title: "Hold-out error by number of prototypes",
    x,
    y: { label: "Hold-out error (lower is better)", format: percent, include: [0] },
    series: [{ name: "wrong label", points: counted(holdout) }],
  });
}

if ($("gallery")) setUpGallery();
if ($("pairs")) setUpCriticisms();
if (data.curves) setUpCurves(data.curves);
