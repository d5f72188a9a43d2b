import { go, query, remember } from "../address.js";
import { may, path } from "../api.js";
import { fill, h } from "../dom.js";
import { figure } from "../format.js";
import { action, clearFaults, field, form, freeNameIn, lacking, mayReplace, showFault } from "../parts/forms.js";
import { because, itemLink, ranking, titleOf } from "../parts/names.js";
import { optionsEditor, optionsInWords } from "../parts/options.js";
import { copyButton, empty, heading, notify, Panel, select, table } from "../parts/widgets.js";

// No scenario's name starts with an underscore.
const NEW = "_new";
const addressOf = (name) => path`/scenarios/${name}`;

export function scenarios(data) {
  const call = data.ask("/scenarios").shared();
  const row = ({ name, options }) => [h("a", { href: data.page + addressOf(name) }, name), h("span.muted", optionsInWords(options) || "the defaults")];
  const drawn = (rows, none) => (rows.length ? table(["scenario", "options"], rows.map(row)) : empty(none));
  return [
    heading("Scenarios", "A scenario is a list's options under a name, so that a page need only send the name.", may("admin") && h("a.button.primary", { href: data.page + addressOf(NEW) }, "New scenario")),
    new Panel("Yours").load(call, ({ results }) => drawn(results, "None is saved yet.")),
    new Panel("Built in", "Saving one makes your own version, which takes its place.").load(call, (reply) => drawn(reply.built_in, "You have your own version of each.")),
  ];
}

// A field for an id, which suggests ids as the user types a title or a part of one.
function picker(data, side, value) {
  const suggestions = h("datalist", { id: `${side}-found` });
  const input = h("input", { value, list: suggestions.id, autocomplete: "off", oninput: suggest, onfocus: suggest });
  async function suggest() {
    const q = input.value;
    const found = await data.ask(`/${side}`, { q, n: 8 }).send().catch(() => null);
    if (found && q === input.value) fill(suggestions, found.results.map((record) => h("option", { value: record.id }, titleOf(record))));
  }
  return [input, suggestions];
}

// How a program asks for the saved scenario, in each language.
function snippets(data, name, { user, item, history }) {
  const request = JSON.parse(JSON.stringify({ scenario: name, user, item, history }));
  const attribute = (text) => text.replaceAll("&", "&amp;").replaceAll('"', "&quot;");
  const keywords = Object.entries(request).map(([option, value]) => `${option}=${JSON.stringify(value)}`).join(", ");
  const basis = history ? ` history="${attribute(JSON.stringify([history[0].item]))}"` : item ? ` item="${attribute(item)}"` : "";
  return {
    curl: data.call("POST", "/recommendations", {}, request).curl(),
    Python: [
      "from likewise_client import Likewise\n",
      `client = Likewise("${location.origin}", "${data.name}")  # reads LIKEWISE_API_KEY`,
      `print(client.recommend(${keywords}))`,
    ].join("\n"),
    element: `<likewise-list scenario="${name}"${basis} link="/products/{id}" hidden></likewise-list>`,
  };
}

function usage(code) {
  const shown = h("pre", { tabindex: 0 });
  const language = select([["curl", "curl"], ["Python", "Python"], ["element", "an element"]], "curl", draw, "Language");
  function draw() {
    fill(shown, code()[language.value]);
  }
  return { draw, element: new Panel("Use it", "This asks for the scenario as it is saved.", language, copyButton("Copy", () => shown.textContent, "Copy the code")).show(shown) };
}

export async function scenario(data, name) {
  const isNew = name === NEW;
  const { model, filter, diversity } = query();
  let opened = isNew ? JSON.parse(JSON.stringify({ model, filter, diversity: Number(diversity) || undefined })) : (await data.ask(addressOf(name)).send()).options;
  const isStored = !isNew && (await data.ask("/scenarios").send()).results.some((each) => each.name === name);
  const [options, newName] = [optionsEditor(data, opened), h("input", { name: "name" })];
  const first = async (side, given) => given ?? (await data.ask(`/${side}`, { n: 1 }).send()).results[0]?.id;
  const needsItem = ["item", "history"].includes(opened.based_on);
  const [user, users] = picker(data, "users", await first("users", query().user));
  const [item, items] = picker(data, "items", needsItem ? await first("items", query().item) : query().item);

  let basis = opened.based_on;
  function asker() {
    const id = item.value.trim() || undefined;
    return { user: user.value.trim() || undefined, ...(basis === "history" ? { history: id && [{ item: id }] } : { item: id }) };
  }
  const list = new Panel("Preview", "It follows the form, and is in no report or experiment.");
  const use = usage(() => snippets(data, name, asker()));
  const row = (result) => [itemLink(data, result), because(result, "they"), figure(result.score, 2)];
  function preview() {
    clearFaults(editing);
    try {
      const wanted = options.read();
      basis = wanted.based_on;
      list.load(data.preview({ ...wanted, ...asker(), explain: true }), ({ results, note }) => [note && h("p.muted", note), results.length ? ranking(results.map(row)) : empty("The list is empty.")]);
    } catch (error) {
      showFault(editing, error);
    }
    use.draw();
  }

  async function save() {
    const target = isNew ? await freeNameIn(newName, (each) => data.ask(addressOf(each))) : name;
    const wanted = options.read();
    if (!isNew && !mayReplace(opened, (await data.ask(addressOf(name)).find())?.options)) return;
    opened = (await data.call("PUT", addressOf(target), {}, wanted).send()).options;
    notify(`Saved the scenario ${target}`);
    if (!isStored) return () => go(data.page + addressOf(target) + `?${new URLSearchParams({ user: user.value, item: item.value })}`, { replace: true });
  }
  const remove = async () => {
    await data.call("DELETE", addressOf(name)).send();
    return () => go(`${data.page}/scenarios`, { replace: true });
  };

  let timer;
  const soon = () => {
    clearTimeout(timer);
    timer = setTimeout(preview, 300);
  };
  const editing = form(isNew && field("Name", newName), options.element, lacking("admin", "Saving") || action("Save", save));
  options.element.addEventListener("input", soon);
  const onchange = () => {
    remember({ user: user.value, item: item.value });
    preview();
  };
  list.body.before(h(".fields.spaced", { onchange }, field("For the user", user, "Blank for a guest."), field("On the item", item, "The item whose page or cart it is."), users, items));
  preview();
  return [
    heading(isNew ? "A new scenario" : name, !isNew && (isStored ? "A scenario" : "A built-in scenario"), isStored && action("Delete", remove, { kind: "danger", needs: "admin", question: `Delete the scenario ${name}? Pages that ask for it will fail, unless a built-in one has that name.` })),
    h(".grid.top", new Panel("Options").show(editing), list.element),
    !isNew && use.element,
  ];
}
