import { refresh } from "../address.js";
import { fill, h } from "../dom.js";

export const loading = () => h(".loading", { role: "status", "aria-label": "Loading" }, h("span"), h("span"), h("span"));
export const empty = (text, ...actions) => h(".empty", h("p", text), actions);
export const heading = (title, subtitle, ...actions) =>
  h(".heading", h("div", h("h1", title), subtitle && h("p.muted", subtitle)), h(".row", actions));

export function failure(error, retry = refresh) {
  // Anything but a problem from the API is a fault of the page.
  if (error.status === undefined) console.error(error);
  if (error.status === 401) queueMicrotask(refresh);
  const mayPass = !error.status || error.status >= 500;
  return h(".failure", { role: "alert" }, h("p", error.message), mayPass && h("button", { onclick: () => retry() }, "Try again"));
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
    this.call = call;
    this.curl.hidden = false;
    if (!this.body.firstChild) fill(this.body, loading());
    this.body.setAttribute("aria-busy", "true");
    call
      .send()
      .then((reply) => (call === this.call ? draw(reply) : null))
      .catch((error) => failure(error, () => this.load(call, draw)))
      .then((content) => call === this.call && fill(this.body, content).removeAttribute("aria-busy"));
    return this.element;
  }
}

export const field = (label, control, hint) => h("label.field", h("span", label), control, hint && h("small.muted", hint));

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

// A heading that starts with # is that of a column of numbers.
export function table(headings, rows) {
  const cell = (tag, k, content) => h(headings[k].startsWith("#") ? `${tag}.number` : tag, content);
  return h(
    ".scroll",
    { tabindex: 0 },
    h(
      "table",
      h("thead", h("tr", headings.map((text, k) => cell("th", k, text.replace(/^#/, ""))))),
      h("tbody", rows.map((row) => h("tr", row.map((content, k) => cell("td", k, content))))),
    ),
  );
}

// A button for long work, with its progress and any failure. `work` is given a function to report progress to.
// It may return a function, which is called only if the user has not left the page meanwhile.
export function action(label, work, kind = "primary") {
  const status = h(".status");
  const button = h(`button.${kind}`, { type: "button", onclick: run }, label);
  async function run() {
    const [bar, step] = [h("progress", { "aria-label": label }), h("span.muted")];
    // Not `disabled`, which would take the keyboard's focus away.
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true";
    fill(status, bar, step);
    try {
      const next = await work((share, text) => {
        if (share) bar.value = share;
        else bar.removeAttribute("value");
        if (text) fill(step, text);
      });
      fill(status);
      if (button.isConnected && typeof next === "function") next();
    } catch (error) {
      fill(status, failure(error, run));
    }
    button.ariaDisabled = null;
  }
  return h(".action", button, status);
}

// Enter in any of its fields presses its first button for work.
export function form(...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    event.target.querySelector(".action > button").click();
  };
  return h("form.stack", { onsubmit }, children, h("button", { hidden: true }));
}

export const checkbox = (value, checked) => h("label.check", h("input", { type: "checkbox", value, checked }), value);
export const checked = (element) => [...element.querySelectorAll(":checked")].map((input) => input.value);
