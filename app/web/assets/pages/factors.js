import { go, query, remember } from "../address.js";
import { path, withQuery } from "../api.js";
import { fill, h } from "../dom.js";
import { figure, plain } from "../format.js";
import { columns, scatter } from "../parts/charts.js";
import { untrained } from "../parts/jobs.js";
import { itemLink, itemPage, ranking, titleOf } from "../parts/names.js";
import { action, field } from "../parts/forms.js";
import { heading, Panel, select } from "../parts/widgets.js";

export async function factors(data) {
  const title = ["Factors", "The directions along which tastes differ, strongest first."];
  const names = data.serving("svd", "imported");
  if (!names.length) return [heading(...title), h(".panel", untrained(data, "svd"))];
  const model = names.includes(query().model) ? query().model : names[0];
  const mapOf = (options) => data.ask(path`/models/${model}/factors/map`, options);
  const { singular_values: values } = await mapOf({ n: 1, y: 1 }).send();

  // The first factor is mostly popularity, so the next two say more.
  const valid = (given, usual) => (given >= 1 && given <= values.length ? Math.floor(given) : Math.min(usual, values.length));
  const skipped = values.length > 2 ? 1 : 0;
  const axes = { x: valid(query().x, 1 + skipped), y: valid(query().y, 2 + skipped) };
  const menu = (axis) =>
    select(values.map((_, k) => [k + 1, `factor ${k + 1}`]), axes[axis], (k) => {
      remember({ [axis]: (axes[axis] = k) });
      draw();
    });
  const map = new Panel("A map of the best-known items");
  const ends = h(".grid.four");
  const end = (k, order) =>
    new Panel(`Factor ${k}, ${order === "desc" ? "high" : "low"} end`).load(data.ask(path`/models/${model}/factors/${k}/items`, { order, n: 8 }), ({ results }) =>
      ranking(results.map((item) => [itemLink(data, item), null, figure(item.score, 2)])),
    );
  function draw() {
    map.load(mapOf({ ...axes, n: 300 }), ({ results }) =>
      scatter(results.map((item) => ({ ...item, label: titleOf(item), href: itemPage(data, item.id) })), `factor ${axes.x}`, `factor ${axes.y}`),
    );
    fill(ends, [axes.x, axes.y].map((k) => [end(k, "desc"), end(k, "asc")]));
  }
  draw();

  const sizes = values.map((value, k) => ({ label: String(k + 1), value, about: `factor ${k + 1}: ${plain(value)}` }));
  const download = () => data.ask(path`/models/${model}/factors`).download(`${model}-factors.json`);
  const choice = h(".fields", field("Across", menu("x")), field("Up", menu("y")));
  return [
    heading(...title, names.length > 1 && select(names, model, (name) => go(withQuery(location.pathname, { model: name }), { replace: true }), "Model"), action("Download", download, { kind: "plain" })),
    h(".grid.lopsided", new Panel("Singular values", "How much each factor explains").show(columns(sizes, "The singular values", plain), choice), map.element),
    ends,
  ];
}
