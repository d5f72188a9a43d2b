import { h } from "../dom.js";
import { count, counted, day, percent, plain } from "../format.js";
import { bars, columns, curve } from "../parts/charts.js";
import { counts as tiles, empty, heading, Panel } from "../parts/widgets.js";
import { modelPanel } from "./models.js";
import { recentOutcomes } from "./outcomes.js";

function spread({ ratings, event_types: types }) {
  const events = Object.entries(types).sort(([, a], [, b]) => b - a).slice(0, 8);
  const each = ratings.map(({ rating, count: value }) => ({ label: plain(rating), value, about: `${plain(rating)}: ${counted(value, "rating")}` }));
  if (!each.length && !events.length) return empty("There are no ratings or events yet.");
  return [each.length > 0 && columns(each, each.map(({ about }) => about).join(", ")), events.length > 0 && bars(events, count)];
}

function activity({ activity: periods, period }) {
  if (!periods.length) return empty("No row has a time.");
  const label = (start) => (period === "year" ? start.slice(0, 4) : period === "hour" ? `${day(start)} ${start.slice(11, 16)}` : day(start));
  const each = periods.map(({ start, count: value }) => ({ label: label(start), value, about: `${label(start)}: ${counted(value, "row")}` }));
  return [columns(each, `Rows from ${each[0].label} to ${each.at(-1).label}`), h("p.muted", `Ratings and events in each ${period}.`)];
}

function longTail({ long_tail: points }) {
  if (!points.length) return empty("No item has a user yet.");
  const all = points.at(-1).items;
  const head = points.find(({ items }) => items >= all / 10);
  const said = `The most popular ${percent(head.items / all)} of the items draw ${percent(head.share)} of the attention.`;
  return [curve(points.map(({ items, share }) => [items / all, share]), said, "most popular", `all ${count(all)}`), h("p.muted", said)];
}

export function overview(data) {
  const { counts } = data.about;
  const shared = data.ask("/statistics").shared();
  return [
    heading(data.name, `Created on ${day(data.about.created_at)}`, h("a.button.primary", { href: `${data.page}/try` }, "Try it")),
    tiles(Object.entries(counts).map(([name, number]) => [name, count(number)])),
    recentOutcomes(data),
    h(
      ".grid.three",
      new Panel(counts.ratings ? (counts.events ? "Ratings and events" : "Ratings") : "Events").load(shared, spread),
      new Panel("Activity").load(shared, activity),
      new Panel("The long tail").load(shared, longTail),
    ),
    modelPanel(data),
  ];
}
