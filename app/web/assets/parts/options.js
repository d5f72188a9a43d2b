// The options of a list, as a scenario and an experiment's variants have them.

import { h } from "../dom.js";
import { editor } from "./editor.js";

export const optionsInWords = (options) =>
  Object.entries(options).map(([name, value]) => `${name}: ${typeof value === "object" ? JSON.stringify(value) : value}`).join(" · ");

export function exampleFilter(types) {
  const named = (...wanted) => Object.keys(types).find((name) => wanted.includes(types[name]) && /^\w+$/.test(name));
  const [label, number] = [named("tags", "category"), named("number")];
  return [label && `${label} = "…"`, number && `${number} > …`].filter(Boolean).join(" AND ") || 'id != "…"';
}

// In a variant, a blank field means the scenario's value, so no default is shown.
export function optionsEditor(data, values, { isVariant = false } = {}) {
  const specs = [
    { name: "model", label: "Model", choices: data.models.map(({ name }) => name), usual: "auto" },
    { name: "n", label: "Length", kind: "number", usual: 10 },
    { name: "filter", label: "Filter", hint: `Such as ${exampleFilter(data.about.item_attributes)}` },
    { name: "diversity", label: "Diversity", kind: "number", usual: 0, hint: "From 0 to 1, the most varied." },
    { name: "based_on", label: "Based on", choices: ["user", "item", "history", "favorite"], hint: "By default the item, if one is given." },
    { name: "explore", label: "Exploration", kind: "number", usual: 0, hint: "The share of places for little-shown items." },
    { name: "pin", label: "Put first", kind: "lines", hint: "Ids of items, one on each line." },
    { name: "exclude", label: "Leave out", kind: "lines", hint: "Ids of items, one on each line." },
    { name: "include_seen", label: "Include what was seen", choices: [true, false] },
    { name: "only_seen", label: "Only what was seen", choices: [true, false], usual: false },
    { name: "max_per", label: "Most for each value", kind: "json", hint: 'Such as {"brand": 2}' },
    { name: "boosts", label: "Boosts", kind: "json", hint: 'Such as [{"filter": "price > 20", "factor": 1.5}]' },
    { name: "candidates", label: "Rank only these", kind: "json", hint: 'Such as ["teapot", "mug"]' },
    { name: "q", label: "Search text" },
    { name: "fields", label: "Attributes to return", kind: "lines", hint: "One on each line." },
    { name: "explain", label: "Give reasons", choices: [true, false], usual: false },
  ];
  const options = editor(specs.map((spec) => (isVariant ? { ...spec, usual: null } : spec)), values);
  const rarer = h("details", h("summary", "More options"), h(".fields", [...options.element.children].slice(isVariant ? 4 : 6)));
  rarer.open = specs.slice(isVariant ? 4 : 6).some(({ name }) => options.isSet(name));
  return { ...options, element: h(".stack", options.element, rarer) };
}
