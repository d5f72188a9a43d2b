// Editing the attributes of an item or a user. Only what was changed is sent.

import { refresh } from "../address.js";
import { may } from "../api.js";
import { h } from "../dom.js";
import { editor } from "./editor.js";
import { action, form } from "./forms.js";
import { notify } from "./widgets.js";

const CONTROLS = { number: { kind: "number" }, flag: { choices: [true, false] }, tags: { kind: "lines", hint: "One on each line." }, vector: { kind: "json" }, text: { kind: "prose" } };

// `states` are specs for the fields of the record that are not attributes. `further` is shown below the form.
export function recordEditor(data, address, record, types, states, ...further) {
  if (!may("write")) return null;
  const attributes = editor(Object.entries(types).map(([name, type]) => ({ name, ...CONTROLS[type] })), record.attributes);
  const state = editor(states, record);
  const hasFields = Object.keys(types).length + states.length > 0;
  async function save() {
    await data.call("PATCH", address, {}, { attributes: attributes.changes(), ...state.changes() }).send();
    notify("Saved");
    return refresh;
  }
  return h("details.panel", h("summary", "Edit"), h(".stack", hasFields && form(attributes.element, state.element, action("Save", save)), further));
}
