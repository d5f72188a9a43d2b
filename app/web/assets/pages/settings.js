import { go, refresh } from "../address.js";
import { may, Problem } from "../api.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { editor } from "../parts/editor.js";
import { action, field, form, jsonIn, lacking } from "../parts/forms.js";
import { optionsInWords } from "../parts/options.js";
import { heading, notify, Panel, select } from "../parts/widgets.js";

const TYPES = ["category", "tags", "number", "flag", "text", "time", "vector", "link", "id"];
const EXPORTS = ["ratings", "events", "items", "users", ["recommendations", "everyone's recommendations"], ["lists", "the lists that were served"], "impressions"];
const USUAL_WINDOW = "7d";
const isEmpty = (object) => !Object.keys(object).length;
// What someone set, out of the values that a reply has.
const declared = (values, inferred = {}) => Object.fromEntries(Object.entries(values).filter(([name]) => !Object.hasOwn(inferred, name)));

// Each part sends only what was changed in it, so that it cannot undo a change that was made elsewhere.
function part(data, title, note, content, editors, body) {
  async function save() {
    await data.call("PUT", "", {}, body()).send();
    for (const each of editors) each.saved();
    notify("Saved");
  }
  return new Panel(title, note).show(form(h("fieldset.stack", { disabled: !may("admin") }, content), action("Save", save, { needs: "admin" })));
}

function general(data) {
  const { about } = data;
  const settings = editor(
    [
      { name: "filter", label: "Filter for every list", hint: "Such as stock > 0" },
      { name: "product_attribute", label: "Variants share", choices: Object.keys(about.item_attributes), hint: "A list has one variant of each product." },
      { name: "item_lifetime", label: "An item is listed for", usual: "ever", hint: "Such as 2d" },
      { name: "attribution_window", label: "A list gets credit for", usual: USUAL_WINDOW },
      { name: "public_attributes", label: "Public attributes", kind: "lines", hint: "What user tokens may read, one on each line." },
    ],
    about,
  );
  const scale = editor([["min", "Lowest rating"], ["max", "Highest rating"]].map(([name, label]) => ({ name, label, kind: "number", usual: about.inferred_rating_scale?.[name] })), about.rating_scale ?? {});
  return part(data, "Lists and ratings", null, [settings.element, scale.element], [settings, scale], () => {
    const body = settings.changes();
    if (body.attribution_window === null) body.attribution_window = USUAL_WINDOW;
    if (!isEmpty(scale.changes())) body.rating_scale = isEmpty(scale.read()) ? null : scale.read();
    return body;
  });
}

function eventTypes(data) {
  const rules = Object.entries(data.about.event_types).map(([type, rule]) => {
    const usual = data.about.inferred.event_types[type] ?? {};
    const specs = [
      { name: "weight", label: "Weight", kind: "number", usual: usual.weight },
      { name: "marks_seen", label: "Counts as seen", choices: [true, false], usual: usual.marks_seen },
      { name: "repeat_after", label: "List it again after", usual: "never, or such as 7d" },
    ];
    return [type, editor(specs, declared(rule, usual))];
  });
  const content = rules.map(([type, rule]) => h("fieldset.card", h("legend", type), rule.element));
  const body = () => ({ event_types: Object.fromEntries(rules.filter(([, rule]) => !isEmpty(rule.changes())).map(([type, rule]) => [type, rule.read()])) });
  return rules.length > 0 && part(data, "How each type of event counts", "A weight of 1 is strong, 0.25 weak, 0 nothing and −1 against. An item that is seen leaves that user's lists.", content, rules.map(([, rule]) => rule), body);
}

function attributeTypes(data, noun) {
  const setting = `${noun}_attributes`;
  const [types, inferred] = [data.about[setting], data.about.inferred[setting]];
  const fields = editor(Object.keys(types).map((name) => ({ name, choices: TYPES, usual: inferred[name] })), declared(types, inferred));
  return !isEmpty(types) && part(data, `Types of the ${noun}s' attributes`, "Stored values are converted.", fields.element, [fields], () => ({ [setting]: fields.changes() }));
}

function exporting(data) {
  const [kind, format] = [select(EXPORTS, data.about.counts.ratings ? "ratings" : "events"), select(["csv", "jsonl", "parquet"])];
  const download = () => data.ask(`/exports/${kind.value}`, { format: format.value }).download(`${data.name}-${kind.value}.${format.value}`);
  return new Panel("Export", "Ratings, events, items and users come in a form that imports again.").show(form(h(".fields", field("What", kind), field("Format", format)), action("Download", download)));
}

function configuration(data) {
  const file = h("input", { type: "file", accept: ".json" });
  async function apply() {
    const body = await jsonIn(file);
    const { changes } = await data.call("PUT", "/config", { dry_run: true }, body).send();
    if (!changes.length) return notify("The file changes nothing.");
    if (!confirm(`Apply these changes?\n${changes.map(({ path, before, after }) => `${after === null ? "remove" : before === null ? "add" : "change"} ${path}`).join("\n")}`)) return;
    await data.call("PUT", "/config", {}, body).send();
    notify("Applied");
    return refresh;
  }
  return new Panel("Configuration", "The settings, models and scenarios as one file.").show(
    action("Download the configuration", () => data.ask("/config").download(`${data.name}-config.json`), { kind: "plain" }),
    may("admin") && form(field("A file to apply", file), action("Apply", apply, { kind: "plain" })),
  );
}

function eventDeletion(data) {
  const choice = editor([
    { name: "user", label: "Of the user" },
    { name: "item", label: "On the item" },
    { name: "type", label: "Of the type", choices: [...Object.keys(data.about.event_types), "rating"], hint: "Ratings go only if you choose them." },
    { name: "order", label: "In the order" },
    { name: "since", label: "From", hint: "Such as 2030-01-31" },
    { name: "until", label: "Before" },
  ]);
  async function remove() {
    const chosen = choice.read();
    if (isEmpty(chosen)) throw new Problem(422, "Fill in at least one field.");
    if (!confirm(`Delete every event with ${optionsInWords(chosen)}? This cannot be undone.`)) return;
    const { deleted } = await data.call("DELETE", "/events", chosen).send();
    notify(`Deleted ${counted(deleted, "row")}`);
  }
  return may("write") && new Panel("Delete events", "Those that match every field that you fill in.").show(form(choice.element, action("Delete these", remove, { kind: "danger" })));
}

function deletion(data) {
  const name = h("input", { autocomplete: "off" });
  async function remove() {
    if (name.value.trim() !== data.name) throw new Problem(422, `Type ${data.name} to delete it.`, name);
    await data.call("DELETE", "").send();
    notify(`Deleted ${data.name}`);
    return () => go("/", { replace: true });
  }
  return may("admin") && new Panel("Delete the dataset", "Its data, models, scenarios and reports go with it. This cannot be undone.").show(form(h(".fields", field("Its name", name)), action("Delete for good", remove, { kind: "danger" })));
}

export const settings = (data) => [
  heading("Settings", "What you leave blank takes its default."),
  lacking("admin", "Changing them"),
  general(data),
  eventTypes(data),
  attributeTypes(data, "item"),
  attributeTypes(data, "user"),
  h(".grid", exporting(data), configuration(data)),
  eventDeletion(data),
  deletion(data),
];
