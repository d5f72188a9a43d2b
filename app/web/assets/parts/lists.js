// A user's lists from several models side by side, under one filter and diversity.

import { query, remember } from "../address.js";
import { path } from "../api.js";
import { fill, h } from "../dom.js";
import { figure } from "../format.js";
import { because, itemLink, ranking, titleOf } from "./names.js";
import { action, empty, field, form, notify, Panel, select } from "./widgets.js";

function exampleFilter(types) {
  const named = (...wanted) => Object.keys(types).find((name) => wanted.includes(types[name]) && /^\w+$/.test(name));
  const [label, number] = [named("tags", "category"), named("number")];
  return [label && `${label} = "…"`, number && `${number} > …`].filter(Boolean).join(" AND ") || 'id != "…"';
}

export function lists(data, user, onOpen) {
  const names = [...new Set(["auto", ...data.serving()])];
  const usual = [...new Set(["auto", "item-knn", "user-knn", ...names])].filter((name) => names.includes(name));
  const asked = query().models?.split(",").filter((name) => names.includes(name));
  const chosen = (asked?.length ? asked : usual).slice(0, 3);
  const filter = h("input", { value: query().filter, placeholder: exampleFilter(data.about.item_attributes), onchange: apply });
  const diversity = h("input", { type: "range", min: 0, max: 1, step: 0.1, value: query().diversity ?? 0, onchange: apply });
  const options = () => ({ filter: filter.value, diversity: Number(diversity.value) || undefined });

  const panels = chosen.map((name, k) => {
    const change = (model) => {
      chosen[k] = model;
      remember({ models: chosen.join() });
      load(k);
    };
    return new Panel(select(names, name, change, `Model of list ${k + 1}`));
  });

  function load(k) {
    const model = chosen[k];
    const open = (result) =>
      h("button.quiet.small", { onclick: () => onOpen(result.id, model), "aria-label": `The arithmetic for ${titleOf(result)}` }, figure(result.score, 2), " ›");
    panels[k].load(data.ask(path`/users/${user}/recommendations`, { model, explain: true, ...options() }), ({ results }) =>
      results.length ? ranking(results.map((result) => [itemLink(data, result), because(result, "they"), open(result)])) : empty("No item is left to list."),
    );
  }

  function apply() {
    remember(options());
    chosen.forEach((_, k) => load(k));
  }

  const name = h("input", { placeholder: "home-page" });
  const saved = h("p.muted");
  const save = action(
    "Save",
    async () => {
      const scenario = name.value.trim() || name.placeholder;
      await data.call("PUT", path`/scenarios/${scenario}`, {}, { model: chosen[0], ...options() }).send();
      notify(`Saved the scenario ${scenario}`);
      fill(saved, "Use it as ", h("code", `?scenario=${scenario}`), ".");
    },
    "plain",
  );
  chosen.forEach((_, k) => load(k));
  return [
    h(".controls", h(".wide", field("Filter", filter)), field("Diversity", diversity), form(h(".row.end", field("Save the first list as a scenario", name), save), saved)),
    h(".grid.three", panels.map((panel) => panel.element)),
  ];
}
