// Line charts. A plot is {title, x, y, series, rule?, mark?}:
//   x, y    {label, format?, log?, whole?, include?: values that the axis must reach}
//   series  [{points: [[x, y]], classes?, name?}]; those with a name are in the legend
//   rule    {y, label}, a level line; mark {x, label}, an upright one

function axis({ log, whole, include = [] }, values, from, to, count) {
  const warp = log ? Math.log10 : (v) => v;
  const warped = [...values, ...include].map(warp).filter(Number.isFinite);
  let low = warped.reduce((a, b) => Math.min(a, b), warped[0] ?? 0);
  let high = warped.reduce((a, b) => Math.max(a, b), low);
  if (log && high - low < 2) [low, high] = [Math.floor(low), Math.ceil(high)]; // so that there are two ticks
  if (high === low) high = low + 1;

  const rough = (high - low) / count;
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = Math.max(log || whole ? 1 : 0, unit * [1, 2, 5, 10].find((m) => m * unit >= rough));
  const first = Math.ceil(low / step);
  const ticks = Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 }, (_, i) => (first + i) * step);
  return {
    ticks: log ? ticks.map((t) => 10 ** t) : ticks,
    at: (v) => from + ((to - from) * (clamp(warp(v), low, high) - low)) / (high - low),
  };
}

function drawPlot(plot, width) {
  const box = { left: 54, right: width - 14, top: 26, bottom: 240 };
  const points = plot.series.flatMap((s) => s.points);
  const x = axis(plot.x, points.map((p) => p[0]), box.left, box.right, width / 80);
  const y = axis(plot.y, points.map((p) => p[1]), box.bottom, box.top, 6);
  const level = (v, classes) => svg("line", { class: classes, x1: box.left, x2: box.right, y1: y.at(v), y2: y.at(v) });
  const upright = (v, classes) => svg("line", { class: classes, x1: x.at(v), x2: x.at(v), y1: box.top, y2: box.bottom });
  const text = (px, py, anchor, words, classes = "") => svg("text", { x: px, y: py, "text-anchor": anchor, class: classes }, words);

  const image = svg("svg", { viewBox: `0 0 ${width} 280`, role: "img", "aria-label": plot.title },
    text(0, 12, "start", plot.y.label),
    text(box.right, 275, "end", plot.x.label),
    svg("line", { class: "grid", x1: box.left, x2: box.right, y1: box.bottom, y2: box.bottom }),
    y.ticks.flatMap((v) => [level(v, "grid"), text(box.left - 6, y.at(v) + 4, "end", (plot.y.format ?? number)(v))]),
    x.ticks.map((v) => text(x.at(v), box.bottom + 17, "middle", number(v))),
    plot.series.map((s) => svg("path", {
      class: `series ${s.classes ?? ""}`,
      d: `M${s.points.map((p) => `${x.at(p[0]).toFixed(1)} ${y.at(p[1]).toFixed(1)}`).join("L")}h0`,
    })));
  const { rule, mark } = plot;
  if (rule) image.append(level(rule.y, "rule"));
  if (mark) {
    const side = x.at(mark.x) > width / 2 ? -1 : 1;
    image.append(upright(mark.x, "rule"), text(x.at(mark.x) + 6 * side, box.top + 10, side < 0 ? "end" : "start", mark.label, "callout"));
  }
  return { image, x, upright };
}

/** Returns a function that shows a plot in element. Under `readout`, the pointer and arrow keys read values off it. */
function chart(element, { readout = false } = {}) {
  const legend = html("div", { class: "legend", "aria-live": "polite" });
  let plot, drawn, cursor, index;

  function read(i) {
    index = i;
    const named = plot.series.filter((s) => s.name !== undefined);
    const value = (s) => (readout ? `: ${(plot.y.format ?? number)(s.points[i][1])}` : "");
    legend.replaceChildren(...named.map((s) => html("span", { class: `label ${s.classes ?? ""}` }, name(s.name + value(s)))));
    if (plot.rule) legend.append(html("span", { class: "dashes" }, plot.rule.label));
    if (!readout) return;
    const at = named[0].points[i][0];
    legend.prepend(html("b", {}, `With ${number(at)}`));
    cursor?.remove();
    drawn.image.append((cursor = drawn.upright(at, "cursor")));
  }
  function draw() {
    if (!plot || !element.clientWidth) return;
    drawn = drawPlot(plot, element.clientWidth);
    element.replaceChildren(legend, drawn.image);
    read(plot.series[0].points.length - 1);
  }

  onWidth(element, draw);
  if (readout) {
    element.tabIndex = 0;
    onArrows(element, () => 0, () => plot.series[0].points.length - 1, () => index, read);
    element.addEventListener("pointermove", (event) => {
      const px = event.clientX - element.getBoundingClientRect().left;
      const gaps = plot.series[0].points.map((p) => Math.abs(drawn.x.at(p[0]) - px));
      read(gaps.reduce((best, gap, i) => (gap < gaps[best] ? i : best), 0));
    });
  }
  return (next) => {
    plot = next;
    if (plot) draw();
    else element.replaceChildren(html("p", { class: "note" }, "The audit kept no curve for this concept."));
  };
}

/** Returns the plot of betting games, which are series with a wealth in place of points. */
function gamePlot(title, rule, games) {
  const points = ({ bets, log10 }) => log10.map((w, i) => [bets[i], 10 ** w]);
  return {
    title,
    x: { label: "Bets", whole: true },
    y: { label: "Wealth", log: true, include: [1.1 * rule.y] },
    rule,
    series: games.map((game) => ({ ...game, points: points(game.wealth) })),
  };
}
