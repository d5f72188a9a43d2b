import { query, remember } from "../address.js";
import { h } from "../dom.js";
import { count, day, money, rate } from "../format.js";
import { bars, columns } from "../parts/charts.js";
import { action, field } from "../parts/forms.js";
import { counts, empty, heading, Panel, select, table } from "../parts/widgets.js";
import { experimentList } from "./experiments.js";

const DAY = 86_400_000;
const MEASURES = { lists: ["Lists", count], clicks: ["Clicks", count], click_rate: ["Click rate", rate], purchases: ["Purchases", count], revenue: ["Revenue", money] };
const PERIODS = [["7", "the last 7 days"], ["30", "the last 30 days"], ["90", "the last 90 days"], ["400", "the last 400 days"]];
const GROUPS = ["scenario", "model", "source", "position"];
const dateOf = (time) => new Date(time).toISOString().slice(0, 10);
const since = (days) => dateOf(Date.now() - (days - 1) * DAY);
const nothing = () => empty("No list was served in this time. The dashboard's own lists are not counted.");

// A day with no list has no row, and still needs its place on the axis.
function byDay(rows, measure) {
  const [[label, format], known] = [MEASURES[measure], new Map(rows.map((row) => [dateOf(row.id), row]))];
  const [dates, each] = [[...known.keys()].sort(), []];
  for (let time = Date.parse(dates[0]); time <= Date.parse(dates.at(-1)); time += DAY) {
    const value = known.get(dateOf(time))?.[measure] ?? 0;
    each.push({ label: day(time), value, about: `${day(time)}: ${format(value)}` });
  }
  return h("div", h("h3", `${label} by day`), columns(each, `${label} by day`, format));
}

function summary({ results, total, note }, measures) {
  if (!results.length) return nothing();
  const tiles = Object.entries(MEASURES).map(([name, [label, format]]) => [label.toLowerCase(), format(total[name])]);
  return [
    counts([...tiles, ...(total.revenue_share == null ? [] : [["of all revenue", rate(total.revenue_share)]])]),
    h(".grid.four", measures.map((measure) => byDay(results, measure))),
    note && h("p.muted", note),
  ];
}

export const recentOutcomes = (data) =>
  new Panel("Outcomes", "The last 30 days", h("a.button.small", { href: `${data.page}/outcomes` }, "All reports")).load(data.ask("/reports", { by: "day", since: since(30) }), (report) =>
    summary(report, ["lists", "click_rate", report.total.revenue ? "revenue" : "purchases"]),
  );

export function outcomes(data) {
  const menu = (name, options, usual) => {
    const element = select(options, usual, (value) => {
      remember({ [name]: value });
      load();
    });
    if ([...element.options].some(({ value }) => value === query()[name])) element.value = query()[name];
    return element;
  };
  const [days, by] = [menu("days", PERIODS, "30"), menu("by", GROUPS, "scenario")];
  const measure = menu("measure", Object.entries(MEASURES).map(([name, [label]]) => [name, label]), "click_rate");
  const report = (group, format) => data.ask("/reports", { by: group, since: since(days.value), format });
  const overTime = new Panel("Over time", "A click or a purchase counts on the day of its list, in UTC.");
  const compared = new Panel("Compared", null, action("Download CSV", () => report(by.value, "csv").download(`${data.name}-by-${by.value}.csv`), { kind: "small" }));
  const row = (each) => [String(each.id), ...Object.entries(MEASURES).map(([name, [, format]]) => format(each[name]))];
  function load() {
    overTime.load(report("day"), (reply) => summary(reply, ["lists", "click_rate", "purchases", "revenue"]));
    compared.load(report(by.value), ({ results }) =>
      results.length
        ? [
            bars(results.slice(0, 20).map((each) => [String(each.id), each[measure.value] ?? 0]), MEASURES[measure.value][1]),
            table([by.value, ...Object.values(MEASURES).map(([label]) => `#${label.toLowerCase()}`)], results.map(row)),
          ]
        : nothing(),
    );
  }
  compared.body.before(h(".fields.spaced", field("By", by), field("Measure", measure)));
  load();
  return [heading("Outcomes", "What came of the lists that were served.", field("Period", days)), overTime.element, compared.element, experimentList(data)];
}
