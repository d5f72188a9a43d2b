import { go, refresh } from "../address.js";
import { Call, may, path } from "../api.js";
import { fill, h } from "../dom.js";
import { counted, moment } from "../format.js";
import { evaluations } from "../parts/evaluations.js";
import { action, field, form, freeNameIn, jsonIn, lacking, mayReplace } from "../parts/forms.js";
import { runJob, trainButton } from "../parts/jobs.js";
import { learned } from "../parts/learned.js";
import { optionsInWords } from "../parts/options.js";
import { definitionForm, definitionOf } from "../parts/parameters.js";
import { badge, facts, heading, notify, Panel, table } from "../parts/widgets.js";

const BUILT_IN = ["auto", "popular", "content", "user-knn", "item-knn", "svd", "together", "rising", "newest"];
const addressOf = (name) => path`/models/${name}`;
const algorithms = async () => (await new Call("GET", "/v1/algorithms").send()).results;
const stateOf = (model) => badge(model.held ? "held" : model.state);
const trainedAt = (trained) => trained && `${moment(trained.at)}, in ${trained.seconds.toFixed(1)} s`;
const define = (data, name, definition) => runJob(data, `Training ${name}`, "models", () => data.call("PUT", addressOf(name), {}, definition).send());

export function modelPanel(data, onModels) {
  const row = (model) => [h("a", { href: data.page + addressOf(model.name) }, model.name), stateOf(model), model.algorithm, h("span.muted.roomy", model.reason ?? trainedAt(model.trained))];
  return new Panel(onModels ? "State" : "Models", "Choose one to see or change it.", trainButton(data)).watch(data.ask("/models"), ({ results }) => {
    onModels?.(results);
    return table(["model", "state", "algorithm", "trained"], results.toSorted((a, b) => (b.name === "auto") - (a.name === "auto")).map(row));
  });
}

function creation(data, known) {
  const name = h("input", { name: "name" });
  const definition = definitionForm(known, { algorithm: "item-knn" }, field("Name", name));
  async function create() {
    const wanted = await freeNameIn(name, (each) => data.ask(addressOf(each)));
    try {
      await define(data, wanted, definition.read());
    } catch (error) {
      // The server keeps a definition that could not be trained, which would stand in the way of the next try.
      const left = await data.ask(addressOf(wanted)).find();
      if (left && !left.trained) await data.call("DELETE", addressOf(wanted)).send();
      throw error;
    }
    notify(`${wanted} is ready`);
  }
  return new Panel("A new model", "What you leave blank takes its default.").show(lacking("admin", "Making a model") || form(definition.elements, action("Create and train", create)));
}

function factorImport(data) {
  const [name, file] = [h("input"), h("input", { type: "file", accept: ".json" })];
  async function upload() {
    const [wanted, factors] = [await freeNameIn(name, (each) => data.ask(addressOf(each))), await jsonIn(file)];
    await runJob(data, `Importing ${wanted}`, "models", () => data.call("PUT", `${addressOf(wanted)}/factors`, {}, factors).send());
    notify(`${wanted} is ready`);
  }
  const fields = h(".fields", field("The model's name", name), field("Its factors", file, "JSON, as Download on the Factors page gives it."));
  return may("admin") && h("details.panel", h("summary", "A model from factors that were computed elsewhere"), form(fields, action("Upload", upload)));
}

export async function models(data) {
  const known = await algorithms();
  const comparing = evaluations(data);
  return [heading("Models"), modelPanel(data, comparing.offer), comparing.element, creation(data, known), factorImport(data)];
}

function status(data, model, panel) {
  const { name, trained, previous, rejected } = model;
  const post = (deed) => data.call("POST", `${addressOf(name)}/${deed}`).send();
  // A rollback may bring back other parameters, which the form must then show.
  const rollBack = () => post("rollback").then(() => refresh);
  return [
    facts([
      ["state", stateOf(model)],
      model.reason && ["why", model.reason],
      trained && ["trained", `${trainedAt(trained)}, on ${counted(trained.users, "user")} and ${counted(trained.items, "item")}`],
      model.waiting_for && ["waits for", model.held ? "Release" : model.waiting_for.replace(/a call of POST \S+\/train/, "Train now")],
      ["parameters in use", optionsInWords(model.params) || "none"],
      previous && ["version before", [trainedAt(previous.trained), previous.definition.algorithm, optionsInWords(previous.definition.params)].filter(Boolean).join(" · ")],
      rejected && ["not published", `Automatic retraining has been clearly worse since ${moment(rejected.since)}, so this version still serves.`],
    ]),
    h(
      ".row",
      previous && action("Roll back", rollBack, { kind: "plain", needs: "admin", question: `Serve the version before? ${name} is then not retrained until you release it.` }),
      model.held && action("Release", () => post("release").then(() => panel.reload()), { kind: "plain", needs: "admin" }),
    ),
  ];
}

export async function model(data, name) {
  const call = data.ask(addressOf(name));
  const [known, first] = await Promise.all([algorithms(), call.send()]);
  let opened = definitionOf(first);
  const findings = h(".stack");
  const state = new Panel("State", null, trainButton(data));
  state.watch(call, (reply) => {
    fill(findings, learned(reply));
    return status(data, reply, state);
  });

  const definition = may("admin") && first.algorithm !== "imported" && definitionForm(known, opened);
  async function save() {
    const wanted = definition.read();
    if (!mayReplace(opened, definitionOf(await call.send()))) return;
    await define(data, name, wanted);
    opened = definitionOf(await call.send());
    notify(`${name} is ready`);
  }
  const isBuiltIn = BUILT_IN.includes(name);
  const remove = async () => {
    await data.call("DELETE", addressOf(name)).send();
    return isBuiltIn ? refresh : () => go(`${data.page}/models`, { replace: true });
  };
  const question = isBuiltIn ? `Put ${name} back to its defaults? It has to be trained again.` : `Delete the model ${name}?`;
  return [
    heading(name, "A model", action(isBuiltIn ? "Reset" : "Delete", remove, { kind: "danger", needs: "admin", question })),
    state.element,
    definition && new Panel("Parameters", "What you leave blank takes its default. This version serves until the new one is ready.").show(form(definition.elements, action("Save and train", save))),
    findings,
  ];
}
