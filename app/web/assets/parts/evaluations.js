import { query, remember } from "../address.js";
import { path } from "../api.js";
import { fill, h } from "../dom.js";
import { count, moment } from "../format.js";
import { intervals } from "./charts.js";
import { action, checkbox, checked, field, form, lacking } from "./forms.js";
import { runJob } from "./jobs.js";
import { empty, Panel, select } from "./widgets.js";

const PAGE = 20;
const FOR_SCENARIOS = ["together", "rising", "newest"];
const METRICS = {
  ndcg: ["nDCG", "How high the held-out items that people liked stand in their lists. Higher is better."],
  ndcg_gain: ["nDCG over popular", "User by user. An interval that is wholly above 0 beats popularity."],
  behind: ["nDCG less the best", "User by user. An interval that is wholly below 0 is a real difference, allowing for the number of models."],
  recall: ["Recall", "The share of the liked, held-out items that were listed. Higher is better."],
  precision: ["Precision", "The share of a list that was liked. Higher is better."],
  rmse: ["Rating error", "The root of the mean squared error of predicted ratings. Lower is better."],
  coverage: ["Coverage", "The share of the catalog that is in anyone's list."],
  novelty: ["Novelty", "How little known the listed items are."],
  diversity: ["Diversity", "How unlike each other a list's items are."],
};

// An evaluation that the first version stored has no comparison, and no reasons in its protocol.
function report({ results, protocol, comparison, skipped }) {
  const estimates = (name) =>
    results.map(({ model, metrics }) => [model, name === "behind" ? comparison?.differences[model] : metrics[name]]).filter(([, estimate]) => estimate);
  const names = Object.keys(METRICS).filter((name) => estimates(name).length);
  const chart = h(".stack");
  const draw = (name) => {
    const rows = estimates(name);
    rows.sort(([, a], [, b]) => (name === "rmse" ? a.value - b.value : b.value - a.value));
    fill(chart, h("p.muted", METRICS[name][1]), intervals(rows));
  };
  const first = names.includes(query().metric) ? query().metric : names[0];
  draw(first);
  const change = (metric) => {
    remember({ metric });
    draw(metric);
  };
  return [
    comparison && h("p", comparison.summary),
    field("Measure", select(names.map((name) => [name, METRICS[name][0]]), first, change)),
    chart,
    h("p.muted", `${count(protocol.held_out_rows)} rows held out by ${protocol.split}, ${count(protocol.users)} users, lists of ${protocol.n}. The lines are 95% intervals.`),
    protocol.split_reason && h("p.muted", `${protocol.split_reason} ${protocol.repeats_reason}`),
    Object.entries(skipped).map(([name, reason]) => h("p.muted", `${name} was passed over. ${reason}`)),
  ];
}

export function evaluations(data) {
  const results = new Panel("Comparison");
  const pageAt = (cursor) => data.ask("/evaluations", { n: PAGE, cursor });
  function draw({ results: past, next_cursor: next }) {
    if (!past.length) return empty("Nothing has been evaluated yet.");
    const shown = h(".stack", report(past[0]));
    const option = ({ id, created_at: time, results: each }) => h("option", { value: id }, `${moment(time)}: ${each.map(({ model }) => model).join(", ")}`);
    const menu = fill(select([], null, (id) => fill(shown, report(past.find((each) => each.id === id)))), past.map(option));
    const more = next && action("List older ones", async () => {
      const page = await pageAt(next).send();
      past.push(...page.results);
      menu.append(...page.results.map(option));
      more.hidden = !(next = page.next_cursor);
      menu.focus();
    }, { kind: "plain" });
    const remove = () => data.call("DELETE", path`/evaluations/${menu.value}`).send().then(() => results.reload());
    return [field("Evaluation", menu), shown, h(".row", more, action("Delete this evaluation", remove, { kind: "plain", needs: "admin", question: "Delete this evaluation?" }))];
  }

  const models = h("fieldset.row");
  // Keeps up with the table of models, and keeps what has been ticked.
  function offer(all) {
    const able = all.filter(({ name, algorithm, state }) => name !== "popular" && algorithm !== "imported" && state !== "unavailable");
    const boxes = new Map([...models.querySelectorAll("label")].map((label) => [label.firstChild.value, label]));
    if (models.firstChild && able.map(({ name }) => name).join() === [...boxes.keys()].join()) return;
    fill(models, h("legend", "Models, beside popular"), able.map(({ name }) => boxes.get(name) ?? checkbox(name, !FOR_SCENARIOS.includes(name))));
  }
  offer(data.models);
  const split = select([["auto", "by time, if the data allows"], ["time", "the latest fifth in time"], ["user", "each user's latest fifth"]]);
  const repeats = select([["null", "count if they are common"], ["true", "count"], ["false", "do not count"]]);
  const request = () => ({ models: ["popular", ...checked(models)], split: split.value, repeats: JSON.parse(repeats.value) });
  const evaluate = () => runJob(data, "Evaluating", "models", () => data.call("POST", "/evaluations", {}, request()).send());
  const start = new Panel("Evaluate", "Each model is trained afresh without some rows, and asked to find them.");
  start.show(lacking("admin", "Evaluating") || form(models, field("Hold out", split), field("Repeats", repeats), action("Evaluate", evaluate)));
  return { offer, element: h(".grid.lopsided", start.element, results.watch(pageAt(), draw)) };
}
