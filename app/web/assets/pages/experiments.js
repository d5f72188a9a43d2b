import { go, refresh } from "../address.js";
import { may, path, Problem } from "../api.js";
import { h } from "../dom.js";
import { count, day, figure, percent, signed } from "../format.js";
import { intervals } from "../parts/charts.js";
import { action, field, form, freeNameIn, lacking, nameIn } from "../parts/forms.js";
import { optionsEditor, optionsInWords } from "../parts/options.js";
import { badge, empty, heading, Panel, select, table } from "../parts/widgets.js";

// No experiment's name starts with an underscore.
const NEW = "_new";
const MOST_VARIANTS = 10;
const addressOf = (name) => path`/experiments/${name}`;
const pageOf = (data, name) => data.page + path`/outcomes/${name}`;

export function experimentList(data) {
  const row = (each) => [h("a", { href: pageOf(data, each.name) }, each.name), badge(each.state), each.scenario, each.goal, day(each.started_at)];
  return new Panel("Experiments", "Only an experiment shows that a list caused a sale.", may("admin") && h("a.button.primary", { href: pageOf(data, NEW) }, "New experiment")).load(
    data.ask("/experiments"),
    ({ results }) => (results.length ? table(["experiment", "state", "scenario", "goal", "started"], results.map(row)) : empty("There has been no experiment yet.")),
  );
}

async function creation(data) {
  const { results: stored, built_in: builtIn } = await data.ask("/scenarios").send();
  const [name, scenario] = [h("input", { name: "name" }), select([...stored, ...builtIn].map((each) => each.name))];
  const [goal, design] = [select(["purchases", "clicks", "revenue"]), select([["split", "each user gets one variant"], ["interleave", "two are mixed in each list"]])];
  const [variants, shown] = [new Set(), h(".stack")];

  function add(first) {
    const variant = { name: h("input", { value: first }), share: h("input", { value: 1, inputmode: "decimal" }), options: optionsEditor(data, {}, { isVariant: true }) };
    const remove = () => {
      variants.delete(variant);
      box.remove();
      more.hidden = false;
    };
    const box = h(
      "fieldset.card.stack",
      h("legend", variants.size ? "A variant" : "The control"),
      h(".fields", field("Its name", variant.name), field("Its share of the users", variant.share, "On any scale, such as 9 and 1.")),
      variant.options.element,
      variants.size > 1 && h(".row", h("button", { type: "button", onclick: remove }, "Remove this variant")),
    );
    variants.add(variant);
    shown.append(box);
    more.hidden = variants.size >= MOST_VARIANTS;
    return variant;
  }
  const more = h("button", { type: "button", onclick: () => add("").name.focus() }, "Add a variant");
  add("control");
  add("changed");

  async function start() {
    const wanted = await freeNameIn(name, (each) => data.ask(addressOf(each)));
    const [options, shares] = [new Map(), []];
    for (const variant of variants) {
      const own = nameIn(variant.name);
      if (options.has(own)) throw new Problem(422, "Another variant has this name.", variant.name);
      // JavaScript would move such a name to the front, and so make that variant the control.
      if (/^\d+$/.test(own)) throw new Problem(422, "Put a letter in the name.", variant.name);
      if (!(Number(variant.share.value) > 0)) throw new Problem(422, "Give a number above 0.", variant.share);
      options.set(own, variant.options.read());
      shares.push(Number(variant.share.value));
    }
    const body = { scenario: scenario.value, goal: goal.value, design: design.value, variants: Object.fromEntries(options), shares: design.value === "split" ? shares : null };
    await data.call("PUT", addressOf(wanted), {}, body).send();
    return () => go(pageOf(data, wanted), { replace: true });
  }
  return [
    heading("A new experiment", "A variant's options go on top of the scenario's, so a blank field changes nothing."),
    h(".panel", lacking("admin", "Starting an experiment") || form(h(".fields", field("Name", name), field("Scenario", scenario), field("Goal", goal), field("Design", design)), shown, h(".row", more, action("Start", start)))),
  ];
}

function verdict({ results, variants, shares, goal, winner, summary, warning, kept }) {
  const lifts = results.slice(1).filter(({ lift }) => lift.value != null).map(({ id, lift }) => [id, lift]);
  const row = ({ id, users, value }) => [
    h("span", h("strong", id), " ", id === winner && badge("winner"), id === kept && badge("kept")),
    h("span.muted", optionsInWords(variants[id]) || "as the scenario"),
    percent(shares[id]),
    count(users),
    figure(value),
  ];
  return [
    h("p.verdict", summary),
    warning && h("p.warning", warning),
    lifts.length > 0 && [h("h3", `Lift over ${results[0].id}`), intervals(lifts, (lift) => `${signed(lift * 100, 1)}%`), h("p.muted", "The lines are 95% intervals, which hold however often you look.")],
    table(["variant", "options", "#share", "#users", `#${goal} per user`], results.map(row)),
  ];
}

export async function experiment(data, name) {
  if (name === NEW) return creation(data);
  const call = data.ask(addressOf(name));
  const about = await call.send();
  const isRunning = about.state === "running";
  const keep = select([["", "leave the scenario as it is"], ...about.results.map(({ id }) => [id, `give the scenario the options of ${id}`])]);
  const finish = () => data.call("POST", `${addressOf(name)}/finish`, {}, { keep: keep.value || null }).send().then(() => refresh);
  const remove = async () => {
    await data.call("DELETE", addressOf(name)).send();
    return () => go(`${data.page}/outcomes`, { replace: true });
  };
  const period = isRunning ? `Running since ${day(about.started_at)}` : `Ran from ${day(about.started_at)} to ${day(about.finished_at)}`;
  return [
    heading(name, [`${period} on `, h("a.inline", { href: data.page + path`/scenarios/${about.scenario}` }, about.scenario)], action("Delete", remove, { kind: "danger", needs: "admin", question: `Delete ${name} and its results?` })),
    new Panel("Results")[isRunning ? "watch" : "load"](call, verdict),
    isRunning && may("admin") && new Panel("Finish", "This fixes the results, so import the last orders first.").show(form(h(".controls", field("Afterwards", keep)), action("Finish", finish, { question: `Finish ${name}? It cannot be resumed.` }))),
  ];
}
