// A form for an algorithm's parameters, made from their JSON Schema.

import { Problem } from "../api.js";
import { h } from "../dom.js";
import { field, select } from "./widgets.js";

function control(name, schema, usual) {
  const kinds = schema.anyOf ?? [schema];
  const types = kinds.map(({ type }) => type);
  const choices = kinds.find((kind) => kind.enum)?.enum ?? schema.examples ?? (types.join() === "boolean" && [true, false]);
  if (choices) {
    const menu = select([["", `${usual} (default)`], ...choices.map(String)], "");
    return [menu, () => choices.find((choice) => String(choice) === menu.value)];
  }
  const isNumber = types.every((type) => ["integer", "number", "null"].includes(type));
  const placeholder = usual === null ? (types.includes("array") ? "all, or names with commas" : "automatic") : JSON.stringify(usual);
  const input = h("input", { placeholder, inputmode: isNumber && "decimal" });
  const read = () => {
    const text = input.value.trim();
    if (!text) return undefined;
    if (types.includes("array") && !text.startsWith("[")) return text.split(",").map((part) => part.trim());
    try {
      return JSON.parse(text);
    } catch {
      throw new Problem(422, `${name}: expected ${isNumber ? "a number, such as 0.5" : "JSON"}.`);
    }
  };
  return [input, read];
}

export function parameterForm(algorithm, isTextbook) {
  const controls = Object.entries(algorithm.parameters.properties).map(([name, schema]) => {
    const usual = isTextbook && name in algorithm.textbook ? algorithm.textbook[name] : (schema.default ?? null);
    return [name, schema.description?.replaceAll("`", ""), ...control(name, schema, usual)];
  });
  return {
    element: h(".fields", controls.map(([name, hint, input]) => field(name, input, hint))),
    read: () => Object.fromEntries(controls.map(([name, , , read]) => [name, read()])),
  };
}
