// The map. Its points are the sample, then the prototypes, then the criticisms.

function setUpMap({ x, y, row, label: labels, sampled, prototypes }) {
  const plane = $("plane");
  const firstCriticism = sampled + prototypes;
  // A sampled row that is also a prototype or a criticism is drawn once, as that.
  const pointOf = new Map(row.map((number, i) => [String(number), i]));
  const drawn = [...pointOf.values()].sort((a, b) => a - b);
  const choosable = drawn.filter((i) => rowOf(row[i]));
  const chosen = () => (rowOf(view.get("point")) ? pointOf.get(view.get("point")) : undefined);
  const overlay = svg("g");
  const tip = html("div", { id: "tip", class: "panel", hidden: "", inert: "" });
  let places, shapes;

  function shape(i) {
    const [cx, cy] = places[i];
    const small = prototypes > 200 || plane.clientWidth < 500;
    const hue = data.hues[labels[i]] ?? "";
    if (i < sampled) return svg("circle", { cx, cy, r: small ? 2 : 2.8, class: rowOf(row[i]) ? `dot ${hue}` : `faint ${hue}` });
    if (i < firstCriticism) return svg("circle", { cx, cy, r: small ? 3.5 : 5.5, class: `prototype ${hue}` });
    const r = small ? 5 : 6.5;
    return svg("path", { d: `M${cx} ${cy - r}l${r} ${r}l${-r} ${r}l${-r} ${-r}z` });
  }

  const isDim = (i) => $("highlight").value !== "" && full(data.labels[labels[i]]) !== $("highlight").value;
  function highlight() {
    plane.classList.toggle("highlighting", $("highlight").value !== "");
    shapes.forEach((element, i) => element.classList.toggle("dim", isDim(i)));
  }

  function showChosen() {
    const i = chosen();
    overlay.replaceChildren();
    if (i === undefined) return $("spot").replaceChildren(html("p", { class: "note" }, "Click a point to choose it, or focus the map and use the arrow keys."));
    const [cx, cy] = places[i];
    const { roles, prototype } = rowOf(row[i]);
    overlay.append(svg("circle", { class: "ring", cx, cy, r: 11 }));
    $("spot").replaceChildren(html("h4", {}, roles?.[0].name ?? "Sampled row"), cardOf(row[i]),
      html("p", {}, html("a", { href: linkTo("", { row: row[i] }) }, "Open this row")));
    if (i < firstCriticism || !pointOf.has(String(prototype))) return;
    const [x2, y2] = places[pointOf.get(String(prototype))];
    overlay.append(svg("line", { x1: cx, y1: cy, x2, y2 }));
    $("spot").append(html("p", { class: "note" }, "The dashed line leads to its nearest prototype."));
  }

  /** Returns the point nearest to the pointer, if one is near. */
  function pointAt(event) {
    const box = plane.firstChild.getBoundingClientRect();
    let best, reach = 14;
    for (const i of choosable) {
      const gap = Math.hypot(box.left + places[i][0] - event.clientX, box.top + places[i][1] - event.clientY);
      if (gap <= reach && !isDim(i)) [best, reach] = [i, gap];
    }
    return best;
  }

  function showTip(event) {
    const i = event.pointerType === "touch" ? undefined : pointAt(event);
    tip.hidden = i === undefined;
    if (tip.hidden) return;
    const [px, py] = places[i];
    tip.replaceChildren(cardOf(row[i]));
    tip.style.left = `${Math.max(px > plane.clientWidth / 2 ? px - tip.offsetWidth - 14 : px + 14, 0)}px`;
    tip.style.top = `${clamp(py - tip.offsetHeight / 2, 0, plane.clientHeight - tip.offsetHeight)}px`;
  }

  const present = [...new Set(labels)].filter((i) => i >= 0)
    .sort((a, b) => full(data.labels[a]).localeCompare(full(data.labels[b]), "en", { numeric: true }));
  const coloured = present.filter((i) => data.hues[i]);
  $("hues").append(...coloured.map(label), ...(present.length > coloured.length ? [html("span", { class: "label" }, "others")] : []));
  $("highlight").append(html("option", { value: "" }, "All labels"), ...present.map((i) => option(data.labels[i])));
  $("highlight").hidden = present.length === 0;

  onWidth(plane, (width) => {
    const height = clamp(0.62 * width, 340, 540);
    places = x.map((_, i) => [14 + (x[i] / 1000) * (width - 28), 14 + (y[i] / 1000) * (height - 28)]);
    shapes = new Map(drawn.map((i) => [i, fill(shape(i), { "data-point": row[i] }, [])]));
    plane.replaceChildren(svg("svg", { viewBox: `0 0 ${width} ${height}`, "aria-hidden": true }, [...shapes.values()], overlay), tip);
    tip.hidden = true;
    highlight();
    showChosen();
  });
  bind($("highlight"), "label", "map");
  watch(() => $("highlight").value, highlight);
  watch(() => view.get("point"), showChosen);

  const choose = (i, replace) => go({ point: row[i] ?? null }, { anchor: "map", replace });
  plane.addEventListener("pointermove", showTip);
  plane.addEventListener("pointerleave", () => (tip.hidden = true));
  // A click's own position is rounded to whole pixels, which is too coarse among close dots.
  let pressed;
  plane.addEventListener("pointerdown", (event) => (pressed = pointAt(event)));
  plane.addEventListener("click", () => choose(pressed, false));
  const byKeyboard = () => [...choosable.filter((i) => i >= sampled), ...choosable.filter((i) => i < sampled)].filter((i) => !isDim(i));
  onArrows(plane, () => 0, () => byKeyboard().length - 1, () => byKeyboard().indexOf(chosen()), (k) => choose(byKeyboard()[k], true));
  plane.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || chosen() === undefined) return;
    event.preventDefault();
    go({ row: row[chosen()] });
  });
}

if (data.map) setUpMap(data.map);
