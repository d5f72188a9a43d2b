import { go, refresh } from "../address.js";
import { path, Problem } from "../api.js";
import { h } from "../dom.js";
import { attribute, counted, day, figure, listed, plain } from "../format.js";
import { bars } from "../parts/charts.js";
import { action, field, form } from "../parts/forms.js";
import { untrained } from "../parts/jobs.js";
import { lists } from "../parts/lists.js";
import { featureName, itemLink, ranking, titleOf, userLink, userName } from "../parts/names.js";
import { recordEditor } from "../parts/records.js";
import { empty, heading, notify, Panel } from "../parts/widgets.js";

function history(data, { results, next_cursor: more }) {
  if (!results.length) return empty("This user has no ratings or events.");
  const said = ({ type, value }) => (type === "rating" ? `${plain(value)} ★` : value !== 1 && `× ${plain(value)}`);
  const about = ({ type, time }) => [type !== "rating" && type, day(time)].filter(Boolean).join(" · ");
  return [
    h(".tall", { tabindex: 0 }, ranking(results.map((row) => [itemLink(data, row), about(row), said(row)]))),
    more && h("p.muted", "These are the latest 1,000."),
  ];
}

function taste(data, id) {
  const panel = new Panel("Taste", "What the history speaks for and against");
  if (!data.serving().includes("content")) return panel.show(untrained(data, "content"));
  return panel.load(data.ask(path`/users/${id}/profile`, { n: 1000 }), ({ features }) => {
    // A number's weight is no like or dislike, but a leaning to its higher or its lower values.
    const isNumber = (name) => ["number", "time"].includes(data.about.item_attributes[name]);
    const named = features.map(({ name, weight }) => (isNumber(name) ? [`${weight < 0 ? "lower" : "higher"} ${name}`, Math.abs(weight)] : [featureName(name), weight]));
    const against = named.filter(([, weight]) => weight < 0).slice(0, 5).reverse();
    const shown = [...named.filter(([, weight]) => weight > 0).slice(0, 16 - against.length), ...against];
    return shown.length ? bars(shown) : empty("The history shows no taste yet.");
  });
}

function neighbors(data, id, ownHistory) {
  const panel = new Panel("Neighbors", "The most alike users, and what they share");
  if (!data.serving().includes("user-knn")) return panel.show(untrained(data, "user-knn"));
  async function shared(other) {
    const [own, theirs] = await Promise.all([ownHistory.send(), data.ask(path`/users/${other.id}/history`).send()]);
    const values = new Map(own.results.map((row) => [row.item, row.value]));
    const both = theirs.results.filter((row) => values.has(row.item));
    both.sort((a, b) => Math.min(b.value, values.get(b.item)) - Math.min(a.value, values.get(a.item)));
    const titles = [...new Set(both.map(titleOf))].slice(0, 2);
    return `${counted(other.overlap, "item")} in common${titles.length ? `, such as ${listed(titles)}` : ""}`;
  }
  return panel.load(data.ask(path`/users/${id}/neighbors`, { n: 5 }), async ({ results }) => {
    const rows = await Promise.all(results.map(async (other) => [userLink(data, other.id), await shared(other), figure(other.score, 2)]));
    return rows.length ? ranking(rows) : empty("No one shares an item with this user yet.");
  });
}

function merging(data, address) {
  const guest = h("input", { name: "guest" });
  async function merge() {
    const id = guest.value.trim();
    if (!(id && (await data.ask(path`/users/${id}`).find()))) throw new Problem(422, "Give the id of a stored user.", guest);
    if (!confirm(`Move the history of ${id} to this user, and erase ${id}?`)) return;
    await data.call("POST", `${address}/merge`, {}, { guest: id }).send();
    return refresh;
  }
  return form(h(".fields", field("A guest to merge into this user", guest)), action("Merge", merge, { kind: "plain" }));
}

export async function user(data, id) {
  const about = await data.ask(path`/users/${id}`).send();
  const facts = [
    about.ratings > 0 && `${counted(about.ratings, "rating")}, ${figure(about.mean, 1)} on average`,
    about.events > 0 && counted(about.events, "event"),
    ...Object.entries(about.attributes).slice(0, 8).map(([name, value]) => `${name}: ${attribute(value)}`),
  ];
  const address = path`/users/${id}`;
  const rows = data.ask(`${address}/history`).shared();
  const erase = async () => {
    await data.call("DELETE", address).send();
    notify(`Erased ${userName(id)}`);
    return () => go(`${data.page}/users`, { replace: true });
  };
  // The lists come before the history, whose many links would stand between the keyboard and the filter.
  return [
    heading(
      userName(id),
      facts.filter(Boolean).join(" · "),
      action("Export", () => data.ask(`${address}/export`).download(`user-${id}.json`), { kind: "plain" }),
      action("Erase", erase, { kind: "danger", needs: "write", question: `Erase ${userName(id)}, with every rating, event and logged list? This cannot be undone.` }),
    ),
    recordEditor(data, address, about, data.about.user_attributes, [], merging(data, address)),
    h("div", h("h2.section", "Recommendations"), h("p.muted", "Choose a score to see its arithmetic.")),
    lists(data, id),
    h(".grid.three", taste(data, id), neighbors(data, id, rows), new Panel("History", "Newest first").load(rows, (reply) => history(data, reply))),
  ];
}
