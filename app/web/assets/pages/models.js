import { refresh } from "../address.js";
import { Call, path, Problem } from "../api.js";
import { fill, h } from "../dom.js";
import { ago } from "../format.js";
import { evaluations } from "../parts/evaluations.js";
import { trainButton } from "../parts/jobs.js";
import { parameterForm } from "../parts/parameters.js";
import { action, field, form, heading, notify, Panel, select, table } from "../parts/widgets.js";

const BUILT_IN = ["auto", "popular", "content", "user-knn", "item-knn", "svd"];
const POLL_MILLISECONDS = 3000;

export function modelPanel(data, { deletable = false } = {}) {
  const panel = new Panel(deletable ? "State" : "Models", "They are retrained by themselves as the data changes.", trainButton(data, "plain"));
  const remove = ({ name }) =>
    action("Delete", async () => confirm(`Delete the model ${name}?`) && data.call("DELETE", path`/models/${name}`).send().then(() => refresh), "quiet");
  const row = (model) => [
    h("strong", model.name),
    h(`span.state.${model.state}`, model.state),
    model.algorithm,
    h("span.muted.roomy", model.reason ?? (model.trained && `${ago(model.trained.at)}, in ${model.trained.seconds.toFixed(1)} s`)),
    deletable && !BUILT_IN.includes(model.name) && remove(model),
  ];
  const load = () =>
    panel.load(data.ask("/models"), ({ results }) => {
      if (results.some(({ state }) => state === "untrained")) setTimeout(() => panel.element.isConnected && load(), POLL_MILLISECONDS);
      return table(["model", "state", "algorithm", "trained", "#"], results.toSorted((a, b) => (b.name === "auto") - (a.name === "auto")).map(row));
    });
  return load();
}

function creation(data, algorithms) {
  const name = h("input", { placeholder: "my-model" });
  const algorithm = select(algorithms.map((each) => each.name), "item-knn", draw);
  const preset = select([["", "tuned for good lists"], ["textbook", "as in the textbook"]], "", draw);
  const shown = h("div");
  let parameters;
  function draw() {
    parameters = parameterForm(algorithms.find((each) => each.name === algorithm.value), Boolean(preset.value));
    fill(shown, parameters.element);
  }
  async function create(report) {
    const wanted = name.value.trim();
    if (!wanted) throw new Problem(422, "Give the model a name.");
    if (data.models.some((model) => model.name === wanted) && !confirm(`Replace the model ${wanted}?`)) return;
    await data.run("PUT", path`/models/${wanted}`, { algorithm: algorithm.value, preset: preset.value || null, params: parameters.read() }, report);
    notify(`${wanted} is ready`);
    return refresh;
  }
  draw();
  return new Panel("A new model", "What you leave blank takes its default.").show(
    form(h(".fields", field("Name", name), field("Algorithm", algorithm), field("Defaults", preset)), h("hr"), shown, action("Create and train", create)),
  );
}

export async function models(data) {
  const { results: algorithms } = await new Call("GET", "/v1/algorithms").send();
  return [heading("Models"), modelPanel(data, { deletable: true }), evaluations(data), creation(data, algorithms)];
}
