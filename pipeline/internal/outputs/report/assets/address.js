// The address holds all that a reader has chosen, as in #concepts?test=global&class=dress.
// Controls only change the address, and the page only follows it, so that
// reloading, sharing and Back need no code of their own.

const view = Object.assign(new URLSearchParams(), { anchor: "" });
const watchers = [];

function parse(hash) {
  const [anchor, query] = hash.slice(1).split(/\?(.*)/s);
  return { anchor, settings: new URLSearchParams(query) };
}

/** Calls draw with what read returns, at the start and whenever a new address changes that. */
function watch(read, draw) {
  let last = null;
  watchers.push(() => {
    const value = read();
    if (JSON.stringify(value) !== last) draw(value);
    last = JSON.stringify(value);
  });
}

function follow() {
  const { anchor, settings } = parse(location.hash);
  for (const key of [...view.keys()]) view.delete(key);
  for (const [key, value] of settings) view.set(key, value);
  view.anchor = anchor;
  for (const watcher of watchers) watcher();
}

/** Changes some settings, of which null removes one. With replace, Back passes over the step. */
function go(changes, { anchor = view.anchor, replace = false } = {}) {
  const settings = new URLSearchParams(view);
  for (const [key, value] of Object.entries(changes)) {
    if (value === null || value === "") settings.delete(key);
    else settings.set(key, value);
  }
  const hash = `#${anchor}${settings.size ? "?" : ""}${settings}`;
  // The steps within one opening of a row share a visit.
  const visit = settings.has("row") ? (history.state?.visit ?? Math.random()) : undefined;
  history[replace || hash === location.hash ? "replaceState" : "pushState"]({ visit }, "", location.href.split("#")[0] + hash);
  follow();
}

const noRow = { row: null, why: null, review: null };
const closedVisits = new Set();

/** Closes the open row for good: Back does not open it again, nor any that led to it. */
function closeRow() {
  closedVisits.add(history.state?.visit ?? NaN);
  go(noRow, { replace: true });
}

function reveal() {
  const target = $(view.anchor);
  if (!target) return;
  target.tabIndex = -1;
  target.scrollIntoView();
  if (!$("opened").open) target.focus({ preventScroll: true });
}

/** Ties a control to a setting. Changing it also moves the anchor, so that a shared address leads there. */
function bind(control, key, anchor) {
  const isText = control.tagName === "INPUT";
  control.addEventListener(isText ? "input" : "change", () => go({ [key]: control.value }, { anchor, replace: isText && view.has(key) }));
  watchers.push(() => {
    const value = view.get(key) ?? "";
    if (control.value !== value) control.value = value;
    if (control.selectedIndex < 0) control.selectedIndex = 0;
  });
}

/** Returns the address of some settings. A click on a link to it keeps the others. */
const linkTo = (anchor, settings) => `#${anchor}?${new URLSearchParams(settings)}`;
