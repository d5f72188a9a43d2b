import { refresh } from "../address.js";
import { fill, h } from "../dom.js";

const WATCH_MILLISECONDS = 4000;

export const loading = () => h(".loading", { role: "status", "aria-label": "Loading" }, h("span"), h("span"), h("span"));
export const empty = (text, ...actions) => h(".empty", h("p", text), actions);
export const heading = (title, subtitle, ...actions) =>
  h(".heading", h("div", h("h1", title), subtitle && h("p.muted", subtitle)), h(".row", actions));

export function failure(error, retry = refresh) {
  // Anything but a problem from the API is a fault of the page.
  if (error.status === undefined) console.error(error);
  if (error.status === 401) queueMicrotask(refresh);
  const mayPass = !error.status || error.status >= 500;
  return h(".failure", { role: "alert" }, h("p", error.message), mayPass && h("button", { type: "button", onclick: () => retry() }, "Try again"));
}

export function notify(text) {
  const notice = fill(document.getElementById("notice"), h("p", text));
  const shown = notice.firstChild;
  setTimeout(() => shown.remove(), 3000);
}

async function copy(text) {
  // Browsers offer the clipboard only on localhost and over HTTPS.
  if (!navigator.clipboard) return prompt("Copy this:", text);
  await navigator.clipboard.writeText(text);
  notify("Copied");
}

export const copyButton = (label, text, about) =>
  h("button.quiet.small", { type: "button", onclick: () => copy(text()), title: about, "aria-label": about }, label);

// A titled box that shows the reply to a call. Only the latest call's reply is ever drawn.
export class Panel {
  constructor(title, note, ...controls) {
    this.body = h(".body");
    this.curl = copyButton("curl", () => this.call.curl(), "Copy as a curl call");
    this.curl.hidden = true;
    this.element = h(
      "section.panel",
      h("header", h("div", h("h2", title), note && h("p.muted", note)), h(".row", controls, this.curl)),
      this.body,
    );
  }

  show(...content) {
    this.call = null;
    this.curl.hidden = true;
    this.body.removeAttribute("aria-busy");
    fill(this.body, content);
    return this.element;
  }

  load(call, draw) {
    Object.assign(this, { call, draw, drawn: null });
    this.curl.hidden = false;
    if (!this.body.firstChild) fill(this.body, loading());
    this.body.setAttribute("aria-busy", "true");
    this.reload();
    return this.element;
  }

  // Asks again, and draws only if the reply has changed, so that the focus and the selection stay.
  async reload() {
    const [{ call, draw }, mine] = [this, (this.latest = {})];
    const isLatest = () => mine === this.latest && call === this.call;
    let content, text;
    try {
      const reply = await call.send();
      if (!isLatest() || (text = JSON.stringify(reply)) === this.drawn) return;
      content = await draw(reply);
    } catch (error) {
      [content, text] = [failure(error, () => this.load(call, draw)), null];
    }
    if (!isLatest()) return;
    this.drawn = text;
    fill(this.body, content).removeAttribute("aria-busy");
  }

  // Like `load`, and it keeps up with the server for as long as it is on the page.
  watch(call, draw) {
    const stop = new AbortController();
    const look = () => {
      if (!this.element.isConnected) return stop.abort(), clearInterval(timer);
      if (!document.hidden) this.reload();
    };
    const timer = setInterval(look, WATCH_MILLISECONDS);
    addEventListener("jobend", look, { signal: stop.signal });
    return this.load(call, draw);
  }
}

export const facts = (pairs) => h("dl", pairs.filter(Boolean).map(([name, value]) => [h("dt", name), h("dd", value)]));
export const counts = (pairs) => h(".grid.counts", pairs.map(([name, value]) => h(".panel", h("strong", value), h("span.muted", name))));
export const badge = (state) => h(`span.state.${state}`, state);

// An option is its value, or a pair of a value and a label.
export function select(options, chosen, onChange, label) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  return h(
    "select",
    { "aria-label": label, onchange: (event) => onChange?.(event.target.value) },
    pairs.map(([value, text]) => h("option", { value: String(value), selected: String(value) === String(chosen) }, text)),
  );
}

export function searchBox(label, value, onSearch) {
  let timer;
  const oninput = (event) => {
    clearTimeout(timer);
    timer = setTimeout(() => event.target.isConnected && onSearch(event.target.value), 150);
  };
  return h("input.search", { type: "search", placeholder: label, "aria-label": label, value, oninput });
}

// A heading that starts with # is that of a column of numbers, and # alone of buttons.
// On a phone each row becomes a block of labelled lines, unless the table is to keep its `grid`.
export function table(headings, rows, { grid = false } = {}) {
  const labels = headings.map((text) => text.replace(/^#/, ""));
  const cell = (tag, k, content) => h(headings[k].startsWith("#") ? `${tag}.number` : tag, { "data-label": labels[k] }, content);
  return h(
    ".scroll",
    { tabindex: 0 },
    h(
      grid ? "table" : "table.folding",
      h("thead", h("tr", labels.map((text, k) => cell("th", k, text.trim() || h("span.unseen", "actions"))))),
      h("tbody", rows.map((row) => h("tr", row.map((content, k) => cell("td", k, content))))),
    ),
  );
}
