// The report's scripts are joined into one module, this file first. They add
// the user's text to the page as text nodes only; the policy forbids any other way.

const $ = (id) => document.getElementById(id);
const data = JSON.parse($("audit").textContent);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children.flat(2));
  return element;
}

const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

// A name in the data is a text, or a pair of the full text and a shorter one to show.
const full = (text) => [text].flat()[0];
const short = (text) => [text].flat().at(-1);
const name = (text) => html("bdi", full(text) === short(text) ? {} : { title: full(text) }, short(text));
const label = (i) => html("span", { class: `label ${data.hues[i] ?? ""}` }, name(data.labels[i]));
const badge = (tone, words) => html("span", { class: `badge ${tone}` }, words);
const option = (text) => html("option", { value: full(text) }, short(text));

function number(x) {
  const size = Math.abs(x);
  const extreme = size >= 1e6 || (size > 0 && size < 1e-4);
  const digits = size >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return (extreme ? Number(x.toPrecision(2)).toExponential() : x.toLocaleString("en", digits)).replace("-", "−");
}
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

/** Copies text, and says so on the button. Where the page may not, as in a notebook, it offers the text to copy by hand. */
async function copy(button, text, done) {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    $("by-hand").showModal();
    const field = Object.assign($("by-hand").querySelector("textarea"), { value: text });
    field.focus();
    field.select();
    return;
  }
  button.dataset.words ??= button.textContent;
  button.textContent = done;
  setTimeout(() => (button.textContent = button.dataset.words), 2000);
}
