// The gallery of prototypes, and the curves of how well they fit.

function setUpGallery() {
  const page = document.body.classList.contains("wordy") || innerWidth < 600 ? 24 : 60;
  const cards = [...$("gallery").children];
  const words = cards.map((card) => card.querySelector(".row").textContent.toLowerCase());
  const orders = {
    picked: () => 0,
    share: (a, b) => b.dataset.rows - a.dataset.rows,
    label: (a, b) => a.dataset.label.localeCompare(b.dataset.label, "en", { numeric: true }),
  };
  let limit = page;

  function show() {
    const query = $("find").value.trim().toLowerCase();
    const found = cards.filter((_, i) => words[i].includes(query)).sort(orders[$("order").value]);
    for (const card of cards) card.hidden = true;
    for (const card of found.slice(0, limit)) {
      card.hidden = false;
      $("gallery").append(card);
    }
    $("shown").textContent = `Showing ${number(Math.min(limit, found.length))} of ${number(cards.length)}`;
    $("more").hidden = found.length <= limit;
    return found;
  }

  $("find").addEventListener("input", show);
  $("order").addEventListener("change", show);
  $("more").addEventListener("click", () => {
    const next = limit;
    limit *= 3;
    show()[next].focus();
  });
  // A link may lead to a prototype that is out of view.
  document.addEventListener("click", (event) => {
    const link = event.target.closest('a[href^="#prototype-"]');
    if (!link || !$(link.hash.slice(1)).hidden) return;
    $("find").value = "";
    limit = cards.length;
    show();
  });
  show();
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
if (data.curves) setUpCurves(data.curves);
