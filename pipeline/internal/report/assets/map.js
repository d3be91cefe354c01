// The map. Its points are the sample, then the prototypes, then the criticisms.

function setUpMap({ x, y, label, ids, labels, prototypes, nearest }) {
  const plane = $("plane");
  const firstPrototype = ids.length;
  const firstCriticism = firstPrototype + prototypes;
  const hue = (i) => (labels[label[i]] ? `hue${label[i]}` : "");
  const overlay = svg("g");
  let places, shapes, chosen = -1;

  function shape(i) {
    const [cx, cy] = places[i];
    const small = prototypes > 200 || plane.clientWidth < 500;
    if (i < firstPrototype) return svg("circle", { cx, cy, r: small ? 2 : 2.8, class: hue(i) });
    if (i < firstCriticism) return svg("circle", { cx, cy, r: small ? 3.5 : 5.5, class: `prototype ${hue(i)}` });
    const r = small ? 5 : 6.5;
    return svg("path", { d: `M${cx} ${cy - r}l${r} ${r}l${-r} ${r}l${-r} ${-r}z` });
  }

  function highlight() {
    const only = $("highlight")?.value;
    shapes.forEach((s, i) => s.classList.toggle("dim", Boolean(only) && label[i] !== Number(only)));
  }

  function describe(i) {
    if (i < firstPrototype) {
      const words = labels[label[i]] ? name(labels[label[i]], `label ${hue(i)}`) : "";
      return [html("h3", {}, "Sampled row"), html("span", { class: "row" }, words, html("small", {}, name(ids[i])))];
    }
    const [kind, n] = i < firstCriticism ? ["Prototype", i - firstPrototype + 1] : ["Criticism", i - firstCriticism + 1];
    const id = `${kind.toLowerCase()}-${n}`;
    return [html("h3", {}, html("a", { href: `#${id}` }, `${kind} ${n}`)), $(id).querySelector(".row").cloneNode(true)];
  }

  function choose(i) {
    chosen = i;
    const [cx, cy] = places[i];
    overlay.replaceChildren(svg("circle", { class: "ring", cx, cy, r: 11 }));
    $("spot").replaceChildren(...describe(i));
    const prototype = nearest[i - firstCriticism];
    if (prototype >= 0) {
      const [x2, y2] = places[firstPrototype + prototype];
      overlay.append(svg("line", { x1: cx, y1: cy, x2, y2 }));
      $("spot").append(html("p", { class: "note" }, `The dashed line leads to prototype ${prototype + 1}, its nearest.`));
    }
  }

  function point(event) {
    const box = plane.getBoundingClientRect();
    const gaps = places.map(([px, py], i) => {
      const gap = Math.hypot(box.left + px - event.clientX, box.top + py - event.clientY);
      return shapes[i].classList.contains("dim") ? Infinity : gap - (i < firstPrototype ? 0 : 8); // marks are easier to hit
    });
    const best = gaps.reduce((b, gap, i) => (gap < gaps[b] ? i : b), 0);
    if (gaps[best] < 10 && best !== chosen) choose(best);
  }

  onWidth(plane, (width) => {
    const height = clamp(0.62 * width, 340, 540);
    places = x.map((_, i) => [14 + (x[i] / 1000) * (width - 28), 14 + (y[i] / 1000) * (height - 28)]);
    shapes = x.map((_, i) => shape(i));
    plane.replaceChildren(svg("svg", { viewBox: `0 0 ${width} ${height}`, "aria-hidden": true }, shapes, overlay));
    highlight();
    choose(chosen < 0 ? Math.min(firstPrototype, x.length - 1) : chosen);
  });
  plane.addEventListener("pointermove", point);
  plane.addEventListener("pointerdown", point);
  onArrows(plane, () => (prototypes ? firstPrototype : 0), () => x.length - 1, () => chosen, choose);
  $("highlight")?.addEventListener("change", highlight);
}

if (data.map) setUpMap(data.map);
