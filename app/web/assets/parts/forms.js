// Fields, the buttons that do work, and how a refusal reaches the field that caused it.

import { may, Problem } from "../api.js";
import { fill, h } from "../dom.js";
import { failure } from "./widgets.js";

let fields = 0;

export function field(label, control, hint) {
  control.id = `field-${++fields}`;
  control.setAttribute("aria-describedby", `${control.id}-fault ${control.id}-hint`);
  return h(
    ".field",
    h("label", { for: control.id }, label),
    control,
    h("small.fault", { id: `${control.id}-fault`, role: "alert" }),
    h("small.muted", { id: `${control.id}-hint` }, hint),
  );
}

export const checkbox = (value, checked) => h("label.check", h("input", { type: "checkbox", value, checked }), value);
export const checked = (element) => [...element.querySelectorAll(":checked")].map((input) => input.value);

// The name of a dataset, a model, a scenario, an experiment or a variant.
export function nameIn(input) {
  const name = input.value.trim();
  if (/^[A-Za-z0-9][\w.-]{0,63}$/.test(name)) return name;
  const like = name.replace(/[^\w.-]+/g, "-").replace(/^[_.-]+|-+$/g, "").slice(0, 64).toLowerCase();
  const rule = `Use up to 64 letters from a to z, digits, dots, dashes and underscores, and start with a letter or a digit.`;
  throw new Problem(422, name ? `${rule}${like && ` Try “${like}”.`}` : "Give it a name.", input);
}

// The same, for something new. A PUT would replace one that exists, so the server is asked first.
export async function freeNameIn(input, lookUp) {
  const name = nameIn(input);
  if (await lookUp(name).find()) throw new Problem(409, `${name} exists already. Choose another name, or open that one to change it.`, input);
  return name;
}

export async function jsonIn(fileInput) {
  const content = await fileInput.files[0]?.text().then(JSON.parse).catch(() => null);
  if (!content) throw new Problem(422, "Choose a JSON file.", fileInput);
  return content;
}

// Whether to save over `stored`, when the form was filled from `opened`.
export const mayReplace = (opened, stored) =>
  JSON.stringify(opened) === JSON.stringify(stored) || confirm("This was changed elsewhere after you opened it. Replace that change with yours?");

// The API starts a refusal with the place of the fault, as in "params.k: …". A filter's own faults name the filter.
function blamed(within, { control, message, status }) {
  if (control) return [control, message];
  if (![404, 422].includes(status)) return [];
  const [, place, rest] = message.match(/^([^\s:]+): (.*)/s) ?? [];
  const steps = place?.split(/[.[\]]/) ?? (/\bfilter\b/i.test(message) ? ["filter"] : []);
  const named = [...within.querySelectorAll("[name]")].filter(({ name }) => steps.includes(name));
  return named.length === 1 ? [named[0], rest ?? message] : [];
}

export function clearFaults(within) {
  for (const control of within.querySelectorAll("[aria-invalid]")) {
    control.removeAttribute("aria-invalid");
    fill(control.nextSibling);
  }
}

// Shows the error under its field, and returns that field. If there is no such field, it returns nothing.
export function showFault(within, error) {
  const [control, text] = blamed(within, error);
  if (!control) return;
  control.setAttribute("aria-invalid", "true");
  control.closest("details")?.setAttribute("open", "");
  fill(control.nextSibling, text);
  return control;
}

// A button that does work, once at a time. `work` may return a function, which is called if the page is still open.
// It is left out if the key lacks the scope that it `needs`, and it asks the `question` first.
export function action(label, work, { kind = "primary", needs = "read", question, about } = {}) {
  if (!may(needs)) return null;
  const status = h(".status");
  const button = h(`button.${kind}`, { type: "button", onclick: run, "aria-label": about }, label);
  async function run() {
    // Not `disabled`, which would take the keyboard's focus away.
    if (button.ariaDisabled || (question && !confirm(question))) return;
    const within = button.closest("form") ?? status;
    button.ariaDisabled = "true";
    clearFaults(within);
    fill(status, h("progress", { "aria-label": "Working" }));
    try {
      const next = await work();
      fill(status);
      if (button.isConnected && typeof next === "function") next();
    } catch (error) {
      const control = showFault(within, error);
      fill(status, !control && failure(error, run));
      control?.focus({ preventScroll: true });
      (control ?? status).scrollIntoView({ block: "center" });
    }
    button.ariaDisabled = null;
  }
  return h(".action", button, status);
}

// Enter in any of its fields presses its first button for work.
export function form(...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    event.target.querySelector(".action > button")?.click();
  };
  return h("form.stack", { onsubmit, novalidate: true }, children, h("button", { hidden: true }));
}

// What to show in place of something that the key may not do, or else false.
export const lacking = (scope, deed) => !may(scope) && h("p.muted", `${deed} takes a key with the scope ${scope}.`);
