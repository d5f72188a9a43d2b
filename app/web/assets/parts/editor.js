// Fields for the values of an object, such as a model's parameters or an item's attributes.

import { Problem } from "../api.js";
import { h } from "../dom.js";
import { field } from "./forms.js";
import { select } from "./widgets.js";

function number(text) {
  if (!Number.isFinite(Number(text))) throw new SyntaxError();
  return Number(text);
}

// For each kind of value: its element, how it is shown, how it is read, and what to say if it cannot be.
const KINDS = {
  text: ["input", String, String],
  prose: ["textarea", String, String],
  number: ["input", String, number, "Give a number, such as 3 or 0.5."],
  lines: ["textarea", (value) => [value].flat().join("\n"), (text) => text.split("\n").map((line) => line.trim()).filter(Boolean)],
  json: ["textarea", JSON.stringify, JSON.parse, "This is not valid JSON."],
};
const inWords = (choice) => ({ true: "yes", false: "no" })[choice] ?? String(choice);

function control({ name, kind = "text", choices, takesNull }, value) {
  const isBlank = value === undefined || (value === null && !takesNull);
  if (choices) {
    const all = [...new Set([...choices, ...(isBlank ? [] : [value])])];
    const menu = select([["", ""], ...all.map((choice) => [choice, inWords(choice)])], isBlank ? "" : value);
    return [Object.assign(menu, { name }), (text) => all.find((choice) => String(choice) === text)];
  }
  const [tag, show, parse, complaint] = KINDS[kind];
  const input = h(tag, { name, rows: tag === "textarea" && 2, autocomplete: "off" });
  input.value = isBlank ? "" : value === null ? "null" : show(value);
  const read = (text) => {
    try {
      return takesNull && text === "null" ? null : parse(text);
    } catch {
      throw new Problem(422, complaint, input);
    }
  };
  return [input, read];
}

// Each of `specs` is { name, label, hint, kind or choices, usual, takesNull }. `usual` says what a blank field means.
// With `takesNull`, null is a value of its own, which is typed as that word.
// A value whose field is untouched, or which has no field, is kept exactly as it was.
export function editor(specs, values = {}) {
  const entries = specs.map((spec) => {
    const [input, read] = control(spec, Object.hasOwn(values, spec.name) ? values[spec.name] : undefined);
    return { ...spec, input, read, initial: input.value };
  });
  const self = {
    element: h(".fields", entries.map(({ name, label, input, hint }) => field(label ?? name, input, hint))),
    // Only what was edited. A field that was emptied is null.
    changes: () =>
      Object.fromEntries(entries.filter(({ input, initial }) => input.value !== initial).map(({ name, input, read }) => [name, input.value.trim() ? read(input.value.trim()) : null])),
    read() {
      const changes = self.changes();
      return Object.fromEntries(Object.entries({ ...values, ...changes }).filter(([name]) => !Object.hasOwn(changes, name) || self.isSet(name)));
    },
    saved() {
      values = self.read();
      for (const entry of entries) entry.initial = entry.input.value;
    },
    isSet: (name) => Boolean(entries.find((entry) => entry.name === name)?.input.value.trim()),
    setUsual(name, usual) {
      const { input, choices } = entries.find((entry) => entry.name === name);
      if (choices) input.options[0].text = usual == null ? "not set" : `${inWords(usual)} (default)`;
      else input.placeholder = usual ?? "";
    },
  };
  for (const { name, usual } of entries) self.setUsual(name, usual);
  return self;
}
