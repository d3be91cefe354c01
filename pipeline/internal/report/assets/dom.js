// The report's scripts are joined into one module, this file first. They add
// the user's text to the page as text nodes only; the policy forbids any other way.

const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children.flat());
  return element;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Returns the user's text on one line, cut off where it does not fit. */
const name = (text, classes = "") => html("bdi", { class: `clip ${classes}`, title: text }, text);

function number(x) {
  const size = Math.abs(x);
  const extreme = size >= 1e6 || (size > 0 && size < 1e-4);
  const digits = size >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return (extreme ? Number(x.toPrecision(2)).toExponential() : x.toLocaleString("en", digits)).replace("-", "−");
}
const signed = (x) => (x > 0 ? "+" : "") + number(x);
const percent = (x) => `${number(100 * x)}%`;
const clamp = (x, low, high) => Math.min(Math.max(x, low), high);

/** Calls draw with the element's width, and again whenever that changes. */
function onWidth(element, draw) {
  let width = 0;
  const update = () => {
    if (element.clientWidth && element.clientWidth !== width) draw((width = element.clientWidth));
  };
  addEventListener("resize", update);
  update();
}

/** Makes the arrow, Home and End keys move through the indices from first to last. */
function onArrows(element, first, last, current, go) {
  element.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1, Home: -Infinity, End: Infinity }[event.key];
    if (!step || event.altKey || event.metaKey) return;
    event.preventDefault();
    go(clamp(current() + step, first(), last()));
  });
}

$("theme").hidden = false;
$("theme").addEventListener("click", () => {
  const root = document.documentElement.dataset;
  const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = dark ? "light" : "dark";
});
