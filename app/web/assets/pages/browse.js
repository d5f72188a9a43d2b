import { query, remember } from "../address.js";
import { withQuery } from "../api.js";
import { h } from "../dom.js";
import { attribute, counted } from "../format.js";
import { itemLink, telling, userLink } from "../parts/names.js";
import { empty, heading, Panel, searchBox, table } from "../parts/widgets.js";

export function browse(data, side) {
  const noun = side.slice(0, -1);
  const names = telling(data.about[`${noun}_attributes`]);
  const panel = new Panel(counted(data.about.counts[side], noun));

  function load() {
    const { q, cursor } = query();
    panel.load(data.ask(`/${side}`, { q, cursor, n: 25 }), ({ results, next_cursor: next }) => {
      if (!results.length) return empty(q ? `No ${noun} matches “${q}”.` : `There are no ${side} yet.`);
      const start = (record) => (side === "items" ? [itemLink(data, record), h("span.muted", record.id)] : [userLink(data, record.id)]);
      const cells = ({ attributes }) => names.map((name) => h("span.cell", Object.hasOwn(attributes, name) && attribute(attributes[name])));
      const link = (label, at) => h("a.button", { href: withQuery(location.pathname, { q, cursor: at }) }, label);
      return [
        table([noun, ...(side === "items" ? ["id"] : []), ...names.map((name) => ` ${name}`)], results.map((record) => [...start(record), ...cells(record)])),
        h(".row", cursor && link("First page"), next && link("Next page", next)),
      ];
    });
  }

  const search = (q) => {
    remember({ q, cursor: null });
    load();
  };
  panel.body.before(searchBox(side === "items" ? "Search titles and ids" : "Search ids", query().q, search));
  load();
  return [heading(side === "items" ? "Items" : "Users"), panel.element];
}
