// What an import's report says, in the words of the import form.

import { h } from "../dom.js";
import { count, counted, day, listed } from "../format.js";

export const LABELS = {
  id_column: "Id", user_column: "User", item_column: "Item", value_column: "Rating or quantity", time_column: "Time",
  type_column: "Type of event", order_column: "Order", price_column: "Unit price", title_column: "Title",
  list_id_column: "List id", event_id_column: "Event id", event_type: "Each row is a", sheet: "Sheet", mode: "Items not in the file",
  header: "Headings", date_order: "Order of dates", decimal: "Decimal mark", layout: "Layout", known_export: "Known export",
  strict: "Bad rows", force: "Withdraw most items", user: "The one user", delimiter: "Separator", encoding: "Encoding", missing: "Value for missing", range: "Cells",
};

// The API's messages name its options. An option that is also a plain word counts only after "set", or before = or :.
const OPTION = /(?<!['\w])(?:[a-z]+(?:_[a-z]+)+(?!['\w])|(?<=\b[Ss]et )[a-z]+\b|[a-z]+(?==)|^[a-z]+(?=:))/g;
export const optionsIn = (message) => (message.match(OPTION) ?? []).filter((name) => Object.hasOwn(LABELS, name));
export const inFormWords = (message) =>
  message
    .replace(OPTION, (name) => (Object.hasOwn(LABELS, name) ? `“${LABELS[name]}”` : name))
    .replaceAll("”=", "” to ")
    .replace(/send \{"hidden": false\} to PATCH \S+,/, "choose Show on its page,");

export function findings(result, verb) {
  const { scale, dates, types = [], ignored = [], anonymous_rows: anonymous, undone, missing } = result.understood;
  const said = [`${counted(result.stored, "row")} ${verb}`];
  for (const name of ["replaced", "merged", "rejected", "withdrawn", "restored"]) if (result[name]) said.push(`${count(result[name])} ${name}`);
  if (scale && result.kind === "ratings") said.push(`ratings from ${scale[0]} to ${scale[1]}`);
  if (dates) said.push(`${day(dates[0])} to ${day(dates[1])}`);
  const notes = [
    result.merged > 0 && "Merged rows are about the same thing as another row, such as one user's second rating of an item, or one item twice in an order. Each such group is stored as one row.",
    result.replaced > 0 && "A replaced row takes the place of one that was stored before.",
    ignored.length > 0 && `Columns that are not used: ${listed(ignored)}.`,
    anonymous > 0 && `Rows with no user: ${count(anonymous)}. They are in nobody's history.`,
    result.understood.returns > 0 && `Returns: ${count(result.understood.returns)}. These rows have a negative quantity.`,
    undone > 0 && `Cancelled or refunded, and left out: ${count(undone)}.`,
    missing > 0 && `Left out for having no value: ${count(missing)}.`,
    result.kind === "events" && Array.isArray(types) && types.length > 0 && `Types of event: ${listed(types)}.`,
    ...Object.entries(result.new_event_types ?? {}).map(([type, { note }]) => `${type} is a new type. ${note.replace("`event_types` in the settings", "The Settings page")}`),
  ].filter(Boolean);
  return [
    h("p.verdict", said.join(" · ")),
    !Array.isArray(types) && h(".row", Object.entries(types).map(([name, type]) => h("span.chip", `${name}: ${type}`))),
    notes.length > 0 && h("ul.notes", notes.map((note) => h("li", note))),
    result.warnings.map((warning) => h("p.warning", inFormWords(warning))),
    result.rejections.length > 0 && h("details", h("summary", "Rejected rows"), h("ul", result.rejections.map((line) => h("li", inFormWords(line))))),
  ];
}
