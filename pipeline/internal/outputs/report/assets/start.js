// What belongs to the whole page, and the first reading of the address.

$("theme").addEventListener("click", () => {
  const dark = view.has("theme") ? view.get("theme") === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  go({ theme: dark ? "light" : "dark" });
});
watch(() => view.get("theme") ?? "", (theme) => (document.documentElement.dataset.theme = theme));

for (const details of document.querySelectorAll("details")) {
  details.querySelector("summary").addEventListener("click", (event) => {
    event.preventDefault();
    go({ [details.id]: details.open ? null : "open" });
  });
  watch(() => view.has(details.id), (open) => (details.open = open));
}

watch(() => view.anchor, (anchor) => {
  document.querySelector(".target")?.classList.remove("target");
  if ($(anchor)?.matches("li")) $(anchor).classList.add("target");
});

document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#"]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const { anchor, settings } = parse(link.getAttribute("href"));
  const list = link.closest("#suspects, #outliers, #piles, #conflicts, #leaks")?.id;
  const review = settings.has("row") ? (list ?? view.get("review")) : null;
  go({ ...noRow, review, ...Object.fromEntries(settings) }, { anchor: anchor || view.anchor });
  if (anchor) reveal();
});

/** Follows an address that the browser went to. One that was visited before has a state, and gets its old scroll position from the browser. */
function arrive() {
  follow();
  if (closedVisits.has(history.state?.visit)) closeRow();
  if (history.state) return;
  history.replaceState({ visit: view.has("row") ? Math.random() : undefined }, "", location.href);
  reveal();
}
addEventListener("popstate", arrive);
arrive();
