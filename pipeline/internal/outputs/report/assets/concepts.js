// The tests of whole classes: the overview, one class's ranking, and one verdict in words.

function wealthPlot(family, chosen) {
  if (!family.wealth?.[chosen]) return null;
  const concept = short(conceptOf(family, chosen));
  const classes = family.effect[chosen] < 0 ? "against" : "";
  const bar = barOf(family, chosen);
  return gamePlot(`Wealth by bet for ${concept}`, { y: bar, label: `${data.tests.ebh ? `enough among ${number(family.total)}` : "enough for one test"}: ${number(bar)}` }, [
    ...family.wealth.flatMap((curves, i) => (curves && i !== chosen ? [{ wealth: curves[0], classes: "backdrop" }] : [])),
    ...family.wealth[chosen].map((wealth, i) => ({ wealth, classes, name: i === 0 ? concept : undefined })),
  ]);
}

const settingsOf = (family, i) => ({ class: full(data.labels[family.class]), concept: full(conceptOf(family, i)) });

const withLevel = (family, i) => full(conceptOf(family, i)) + (family.level?.[i] ? ` = ${full(family.level[i])}` : "");
const signedTone = (family, i) => (isImportant(family, i) && !hasSign(family, i) ? "warn" : tone(family, i));

/** Returns a grid's cell for a verdict. A category's sign is only that of one level, so it has none. */
function markOf(family, i) {
  if (!isImportant(family, i)) return family.status[i] === 2 ? "?" : "";
  if (!hasSign(family, i) || family.level?.[i]) return "•";
  return family.effect[i] < 0 ? "−" : "+";
}

/** Returns the head and body of a table of every class against every concept. */
function matrixOf(families, concepts) {
  const most = largest(families.flatMap((f) => f.effect));
  const cell = (family, concept) => {
    const i = family.concept.indexOf(concept);
    if (i < 0) return html("td", { title: "Not on this page: see importance.csv" }, "…");
    const title = `${withLevel(family, i)} for ${full(data.labels[family.class])}: ${verdicts[family.status[i]][0]}, effect ${fixed(family.effect[i])}`;
    const td = html("td", { class: markOf(family, i) === "•" ? "warn" : tone(family, i), title }, markOf(family, i));
    td.addEventListener("click", () => {
      go(settingsOf(family, i), { anchor: "ranking" });
      $("ranking").scrollIntoView({ block: "nearest" });
    });
    if (isImportant(family, i)) td.style.setProperty("--strength", `${10 + (60 * Math.abs(family.effect[i])) / most}%`);
    return td;
  };
  return [concepts.map((c) => name(data.terms[c])), families.map((family) => concepts.map((c) => cell(family, c)))];
}

/** Returns the head and body of a table of each class's leading concepts. */
function leadersOf(families) {
  const leaders = (family) => [0, 1, 2].filter((i) => isImportant(family, i)).map((i) =>
    html("a", { class: `badge ${signedTone(family, i)}`, href: linkTo("ranking", settingsOf(family, i)) }, name(conceptOf(family, i)),
      family.level?.[i] ? [" = ", name(family.level[i])] : [], hasSign(family, i) ? ` ${fixed(family.effect[i])}` : ", in no one direction"));
  return [["Leading concepts"], families.map((family) => [html("td", {}, family.important ? leaders(family) : "None was shown to matter")])];
}

function showOverview(families) {
  const concepts = [...new Set(families.flatMap((f) => f.concept))].sort((a, b) => full(data.terms[a]).localeCompare(full(data.terms[b]), "en", { numeric: true }));
  const fits = families.length <= 30 && concepts.length <= Math.min(50, (innerWidth - 200) / 28);
  const [head, body] = fits ? matrixOf(families, concepts) : leadersOf(families);
  $("overview").hidden = families.length < 2;
  $("overview").querySelector(".check").replaceChildren(...checkOf(families[0].test));
  $("overview-key").textContent = fits ? "• matters, as a category or in no one direction. ? could not be tested. Blank cells were not shown to matter. Deeper colours are larger effects." : "Up to three are listed for each class.";
  fill($("overview").querySelector("table"), { class: fits ? "matrix" : "leaders" }, []).replaceChildren(
    html("thead", {}, html("tr", {}, ["Class", ...head].map((heading) => html("th", { scope: "col" }, heading)))),
    html("tbody", {}, families.map((family, k) => html("tr", {}, html("th", { scope: "row" }, name(data.labels[family.class])), body[k]))));
}

/** Returns a concept's verdicts in the two tests of one class, each as a family and a rank. */
function bothTests(family, i) {
  const find = (test) => {
    const peer = data.tests.families.find((f) => f.test === test && f.class === family.class);
    return [peer, peer?.concept.indexOf(family.concept[i]) ?? -1];
  };
  return [find("global"), find("conditional")];
}

function signDiffers(family, i) {
  const [[alone, a], [held, h]] = bothTests(family, i);
  return hasSign(alone, a) && hasSign(held, h) && alone.effect[a] * held.effect[h] < 0 && full(alone.level?.[a]) === full(held.level?.[h]);
}

/** Says why a concept is not important, where its figures seem to say that it is. */
function whyNotShown(family, i) {
  if (family.status[i] !== 1 || !data.tests.ebh) return [];
  const [low, high] = family.interval?.[i] ?? [0, 0];
  const alone = family.evalue[i] >= 1 / data.tests.alpha;
  if (!alone && low * high <= 0) return [];
  return html("p", { id: "short" },
    alone ? `Its wealth of ${number(family.evalue[i])} would do for one test alone.` : `Its interval leaves out 0, but the verdict goes by its wealth of ${number(family.evalue[i])}.`,
    ` With ${number(family.total)} tested together, some look good by luck, so it takes ${number(barOf(family, i))}.`);
}

function readingOf(family, i) {
  const [[alone, a], [held, h]] = bothTests(family, i);
  const sentence = (opening, f, k) => {
    if (k < 0) return [];
    const size = `${fixed(f.effect[k])}${f.interval?.[k] ? `, within ${intervalOf(f, k)}` : ""}`;
    const subject = f.level?.[k] ? ["being ", name(f.level[k])] : "more of it";
    const curved = f.other?.[k] > Math.abs(f.effect[k]);
    const slope = hasSign(f, k) ? [" ", subject, ` goes with a ${f.effect[k] < 0 ? "lower" : "higher"} score (${size}).`] : ` it matters, but in no one direction (${size}).`;
    return html("p", {}, html("b", {}, opening), [
      [slope, curved ? ` A curve or an interaction is larger: at least ${number(f.other[k])}.` : []].flat(2),
      ` no effect was shown (${size}).`,
      " it could not be tested.",
    ][f.status[k]]);
  };
  const words = [sentence("With the other concepts held fixed,", held, h), sentence("On its own,", alone, a)].flat();
  words.push(...[whyNotShown(family, i)].flat());
  if (family.bound?.[i] != null) words.push(html("p", { id: "bound" }, `A gate allows it an effect of at most ±${number(family.bound[i])}, in all rows and at each level. `, html("a", { href: "#checks" }, "See what it found"), "."));
  if (signDiffers(family, i)) {
    words.push(html("p", { id: "flip" }, badge("warn", "sign differs"),
      ` Rows that have it tend to have other concepts that ${alone.effect[a] < 0 ? "lower" : "raise"} the score, and those outweigh it. For its own part, go by the first figure.`));
  } else if (isImportant(alone, a) && held?.status[h] === 1) {
    words.push(html("p", {}, "So it may only come along with other concepts that matter."));
  }
  return words;
}

function setUpClasses() {
  const plot = chart($("wealth"));
  const peers = () => data.tests.families.filter((f) => f.test === $("test").value);
  const current = () => peers().find((f) => full(data.labels[f.class]) === $("class").value) ?? peers()[0];
  let shown = "";
  $("class").append(...peers().map((f) => option(data.labels[f.class])));
  bind($("test"), "test", "concepts");
  $("class").addEventListener("change", () => view.has("concept") || view.set("concept", shown)); // so that it stays chosen
  bind($("class"), "class", "ranking");
  bind($("find-concept"), "match", "ranking");
  bind($("rank-by"), "by", "ranking");

  watch(() => $("test").value, (test) => {
    for (const note of $("concepts").querySelectorAll("[data-test]")) note.hidden = note.dataset.test !== test;
    showOverview(peers());
  });
  const listing = () => [$("test").value, $("class").value, $("find-concept").value, $("rank-by").value];
  watch(listing, () => {
    const family = current();
    peers().forEach((f, k) => $("overview").querySelector("tbody").rows[k].classList.toggle("chosen", f === family));
    const ranks = ranksOf(family, $("find-concept").value, $("rank-by").value);
    showRanking($("class-ranking"), family, { key: "concept", anchor: "ranking", flips: (i) => signDiffers(family, i), ranks, evidence: $("reading").parentNode });
  });
  watch(() => [listing(), ["test", "class", "concept"].map((key) => view.get(key))], () => {
    const family = current();
    const i = markChosen($("class-ranking"), family, "concept");
    const absent = i < 0 || ["test", "class"].some((key) => view.has(key) && view.get(key) !== $(key).value);
    $("wealth").hidden = $("wealth").nextElementSibling.hidden = absent;
    if (absent) {
      $("chosen").replaceChildren("“", name(view.get("concept") ?? "Any concept"), "” for “", name(view.get("class") ?? data.labels[family.class]), "”");
      return $("reading").replaceChildren(html("p", {}, "This page has no such verdict. If it was tested, it is in importance.csv."));
    }
    shown = full(conceptOf(family, i));
    $("chosen").replaceChildren("“", name(conceptOf(family, i)), "” for “", name(data.labels[family.class]), "”");
    $("reading").replaceChildren(...readingOf(family, i));
    plot(wealthPlot(family, i));
  });
}

if ($("test")) setUpClasses();
if (data.drift) chart($("drift"))(gamePlot("Wealth by bet in the drift test", { y: 1 / data.drift.alpha, label: `enough for one test: ${number(1 / data.drift.alpha)}` }, [data.drift]));
