// A user's lists from several models side by side, under one filter and diversity.

import { go, query, remember } from "../address.js";
import { may, path, withQuery } from "../api.js";
import { fill, h } from "../dom.js";
import { figure } from "../format.js";
import { arithmetic } from "./arithmetic.js";
import { field } from "./forms.js";
import { because, itemLink, ranking, titleOf } from "./names.js";
import { exampleFilter } from "./options.js";
import { empty, Panel, select } from "./widgets.js";

// The score is explained by the list's own reasons. The predicted rating is another number, with its own panel.
function explanation(data, user) {
  const dialog = h("dialog", { "aria-label": "A score's arithmetic", onclose: () => dialog.isConnected && remember({ item: null, model: null }) });
  dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
  function open(result, model) {
    remember({ item: result.id, model });
    const score = new Panel("The score", `By ${model}`, h("button.small", { onclick: () => dialog.close() }, "Close"));
    const prediction = data.ask(path`/users/${user}/predictions`, { item: result.id, model, explain: true });
    const rating = data.about.counts.ratings > 0 && new Panel("The predicted rating").load(prediction, ({ results }) => arithmetic(data, results[0]));
    fill(dialog, h(".stack", score.show(arithmetic(data, result)), rating)).showModal();
  }
  return { dialog, open };
}

export function lists(data, user) {
  const names = [...new Set(["auto", ...data.serving()])];
  const usual = [...new Set(["auto", "item-knn", "user-knn", ...names])].filter((name) => names.includes(name));
  const asked = query().models?.split(",").filter((name) => names.includes(name));
  const chosen = (asked?.length ? asked : usual).slice(0, 3);
  const filter = h("input", { value: query().filter, placeholder: exampleFilter(data.about.item_attributes), onchange: apply });
  const diversity = h("input", { type: "range", min: 0, max: 1, step: 0.1, value: query().diversity ?? 0, onchange: apply });
  const options = () => ({ filter: filter.value || undefined, diversity: Number(diversity.value) || undefined });
  const { dialog, open } = explanation(data, user);

  const panels = chosen.map((name, k) => {
    const change = (model) => {
      chosen[k] = model;
      remember({ models: chosen.join() });
      load(k);
    };
    return new Panel(`List ${k + 1}`, null, select(names, name, change, `Model of list ${k + 1}`));
  });

  function load(k) {
    const model = chosen[k];
    const score = (result) => h("button.quiet.small", { onclick: () => open(result, model), "aria-label": `${figure(result.score, 2)}: the arithmetic for ${titleOf(result)}` }, figure(result.score, 2), " ›");
    panels[k].load(data.preview({ user, model, explain: true, ...options() }), ({ results }) => {
      const linked = query().model === model && results.find(({ id }) => id === query().item);
      if (linked) requestAnimationFrame(() => dialog.isConnected && !dialog.open && open(linked, model));
      return results.length ? ranking(results.map((result) => [itemLink(data, result), because(result, "they"), score(result)])) : empty("No item is left to list.");
    });
  }

  function apply() {
    remember(options());
    chosen.forEach((_, k) => load(k));
  }

  const toScenario = () => go(withQuery(`${data.page}/scenarios/_new`, { user, model: chosen[0], ...options() }));
  chosen.forEach((_, k) => load(k));
  return [
    h(".controls", h(".wide", field("Filter", filter)), field("Diversity", diversity), may("admin") && h("button", { onclick: toScenario }, "Make list 1 a scenario")),
    h(".grid.three", panels.map((panel) => panel.element)),
    dialog,
  ];
}
