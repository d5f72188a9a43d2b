// A form for a model's definition, made from the JSON Schema of each algorithm's parameters.

import { fill, h } from "../dom.js";
import { editor } from "./editor.js";
import { field } from "./forms.js";
import { select } from "./widgets.js";

function spec(name, schema) {
  const kinds = schema.anyOf ?? [schema];
  const types = kinds.map(({ type }) => type).filter((type) => type !== "null");
  const choices = kinds.find((kind) => kind.enum)?.enum ?? schema.examples ?? (types.join() === "boolean" && [true, false]);
  const kind = types.every((type) => ["integer", "number"].includes(type)) ? "number" : ({ array: "lines", string: "text" }[types.join()] ?? "json");
  return { name, kind, choices, takesNull: kinds.some(({ type }) => type === "null"), hint: [schema.description?.replaceAll("`", ""), kind === "lines" && "One on each line."].filter(Boolean).join(" ") };
}

// What someone set, out of all the parameters in a model's reply.
export function definitionOf({ algorithm, preset, params, inferred, requested }) {
  const given = Object.entries(params).filter(([name]) => !Object.hasOwn(inferred, name));
  return { algorithm, preset, params: { ...Object.fromEntries(given), ...requested } };
}

export function definitionForm(algorithms, first, ...leading) {
  const algorithm = select(algorithms.map(({ name }) => name), first.algorithm, draw);
  const preset = select([["", "tuned for good lists"], ["textbook", "as in the textbook"]], first.preset ?? "", showDefaults);
  const shown = h("div", { onchange: showDefaults });
  const chosen = () => algorithms.find(({ name }) => name === algorithm.value);
  let parameters;

  // A default may follow from the preset, or from another parameter's being set.
  function showDefaults() {
    const presets = preset.value ? chosen().textbook : {};
    for (const [name, schema] of Object.entries(chosen().parameters.properties)) {
      const implied = Object.entries(schema["x-default-with"] ?? {}).find(([other]) => parameters.isSet(other) || other in presets);
      const usual = name in presets ? presets[name] : (implied?.[1] ?? schema.default);
      parameters.setUsual(name, usual === undefined ? "automatic" : typeof usual === "object" ? JSON.stringify(usual) : usual);
    }
  }

  function draw() {
    const specs = Object.entries(chosen().parameters.properties).map(([name, schema]) => spec(name, schema));
    parameters = editor(specs, algorithm.value === first.algorithm ? first.params : {});
    fill(shown, parameters.element);
    showDefaults();
  }
  draw();
  return {
    elements: [h(".fields", leading, field("Algorithm", algorithm), field("Defaults", preset)), h("hr"), shown],
    read: () => ({ algorithm: algorithm.value, preset: preset.value || null, params: parameters.read() }),
  };
}
