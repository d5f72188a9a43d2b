import { go, query, remember } from "../address.js";
import { path } from "../api.js";
import { h } from "../dom.js";
import { attribute, counted, day, figure } from "../format.js";
import { action } from "../parts/forms.js";
import { untrained } from "../parts/jobs.js";
import { isWebLink, itemLink, picture, ranking, titleOf, userLink } from "../parts/names.js";
import { recordEditor } from "../parts/records.js";
import { empty, facts, heading, Panel, select } from "../parts/widgets.js";

const MEASURES = ["cosine", "adjusted-cosine", "pearson", "jaccard", "euclidean"];
const TIMES = [
  { name: "available_from", label: "Available from", hint: "Such as 2030-01-31" },
  { name: "expires_at", label: "Expires" },
];

function description(data, about) {
  const shown = (name, value) =>
    data.about.item_attributes[name] === "link" && isWebLink(value) ? h("a", { href: value, target: "_blank", rel: "noreferrer" }, value) : attribute(value);
  const rows = Object.entries(about.attributes).filter(([name]) => name !== "title").map(([name, value]) => [name, shown(name, value)]);
  if (about.available_from) rows.push(["available from", day(about.available_from)]);
  if (about.expires_at) rows.push(["expires", day(about.expires_at)]);
  return h(".facts", picture(about.attributes), facts([["id", about.id], ...rows]));
}

function neighbors(data, id, side, ways, usual) {
  const load = (way) => {
    const [first, on] = way.split(" on ");
    panel.load(data.ask(path`/items/${id}/neighbors`, { ...(on ? { measure: first, on } : { model: first }), preview: true }), ({ results }) => {
      const byAudience = on ? on === "ratings" : !data.serving("content").includes(first);
      const row = (other) => [itemLink(data, other), `${counted(other.overlap, byAudience ? "user" : "feature")} in common`, figure(other.score, 2)];
      return results.length ? ranking(results.map(row)) : empty("Nothing is like it by this measure.");
    });
  };
  const first = ways.includes(query()[side]) ? query()[side] : usual;
  const change = (way) => {
    remember({ [side]: way });
    load(way);
  };
  const panel = new Panel("Alike by", null, select(ways, first, change, `Measure on the ${side}`));
  load(first);
  return panel.element;
}

function audience(data, id) {
  const panel = new Panel("Audience", "Who is most likely to want it");
  if (!["item-knn", "content"].some((name) => data.serving().includes(name))) return panel.show(untrained(data, "item-knn"));
  return panel.load(data.ask(path`/items/${id}/audience`), ({ results }) =>
    results.length ? ranking(results.map((each) => [userLink(data, each.id), null, figure(each.score, 2)])) : empty("No one's history speaks for it yet."),
  );
}

export async function item(data, id) {
  const about = await data.ask(path`/items/${id}`).send();
  const models = data.serving("item-knn", "content", "svd", "imported");
  const ways = [...models, ...["ratings", "attributes"].flatMap((on) => MEASURES.map((measure) => `${measure} on ${on}`))];
  const [left, right] = [...new Set([...["item-knn", "content"].filter((name) => models.includes(name)), ...ways])];
  const address = path`/items/${id}`;
  const [title, subtitle] = [titleOf(about), h("span", { role: "status" })];
  const toggle = action("Hide", async () => showState(await data.call("PATCH", address, {}, { hidden: !about.hidden }).send()), { kind: "plain", needs: "write" });
  function showState({ hidden, withdrawn }) {
    about.hidden = hidden;
    subtitle.textContent = hidden ? "Hidden: it is in no list." : withdrawn ? "Withdrawn: it is in no list." : "";
    if (toggle) toggle.firstChild.textContent = hidden ? "Show" : "Hide";
  }
  showState(about);
  const remove = (purge) => async () => {
    await data.call("DELETE", address, { purge }).send();
    return () => go(`${data.page}/items`, { replace: true });
  };
  const purge = action("Delete with its ratings and events", remove(true), { kind: "danger", question: `Delete ${title}, with its attributes, ratings and events? This cannot be undone.` });
  return [
    heading(title, subtitle, toggle, action("Delete", remove(false), { kind: "danger", needs: "write", question: `Delete ${title}? It leaves every list, and its ratings and events stay.` })),
    h("section.panel", description(data, about)),
    recordEditor(data, address, about, data.about.item_attributes, TIMES, purge),
    h(".grid.three", neighbors(data, id, "left", ways, left), neighbors(data, id, "right", ways, right), audience(data, id)),
  ];
}
