// A guest's history lives in this tab, and goes with each question. Nothing is stored.

import { query, remember } from "../address.js";
import { h } from "../dom.js";
import { plain } from "../format.js";
import { because, cardFields, itemLink, picture, summary, titleOf } from "../parts/names.js";
import { empty, heading, Panel, searchBox } from "../parts/widgets.js";

// What a guest can say of an item: [symbol, name, entry].
function verdicts({ rating_scale: declared, inferred_rating_scale: inferred, counts }) {
  const scale = counts.ratings > 0 && (declared ?? inferred);
  if (scale && scale.max === 5 && scale.min >= 0 && scale.min <= 1) return [1, 2, 3, 4, 5].map((rating) => ["★", `${rating} of 5`, { rating }]);
  const [like, dislike] = scale ? [{ rating: scale.max }, { rating: scale.min }] : [{ type: "like" }, { type: "dislike" }];
  return [["Like", "like", like], ["Not for me", "dislike", dislike]];
}

export function guest(data) {
  const storageKey = `guest ${data.name} ${data.about.created_at}`;
  let history = JSON.parse(sessionStorage.getItem(storageKey) ?? "[]");
  const choices = verdicts(data.about);
  const [found, picks, mine] = [new Panel("Find what you know"), new Panel("Picked for you"), new Panel("You said")];

  function change(next) {
    sessionStorage.setItem(storageKey, JSON.stringify((history = next)));
    for (const group of found.body.querySelectorAll(".verdicts")) mark(group);
    update();
  }

  function mark(group) {
    const said = history.find(({ item }) => item === group.dataset.item)?.name;
    for (const [k, button] of [...group.children].entries()) button.setAttribute("aria-pressed", choices[k][1] === said);
    return group;
  }

  function buttons(item) {
    const others = () => history.filter((entry) => entry.item !== item.id);
    // The second click of a double click would land on the card that has moved under the pointer.
    const each = choices.map(([symbol, name, entry]) =>
      h("button.small", { "aria-label": `${name}: ${titleOf(item)}`, onclick: (event) => event.detail < 2 && change([...others(), { item: item.id, title: item.title, name, entry }]) }, symbol),
    );
    return mark(h(choices.length === 5 ? ".verdicts.stars" : ".verdicts", { "data-item": item.id }, each));
  }

  const about = (item) => h("small.muted", summary(item, data.about.item_attributes));
  const row = (item) => h("li", h("div", itemLink(data, item), about(item)), buttons(item));
  const card = (item) => h("article.card", picture(item.attributes), h("h3", itemLink(data, item)), about(item), h("p.because", because(item)), buttons(item));

  function search(q) {
    remember({ q });
    const call = q?.trim() ? data.ask("/items", { q, n: 8 }) : data.preview({ n: 8, diversity: 0.5, fields: cardFields(data) });
    found.load(call, ({ results }) => (results.length ? h("ul.ranking.found", results.map(row)) : empty(q ? `No item matches “${q}”.` : "There are no items yet.")));
  }

  function update() {
    const hadFocus = [picks, mine].some((panel) => panel.element.contains(document.activeElement));
    const body = { history: history.map(({ item, entry }) => ({ item, ...entry })), n: 12, explain: true, fields: cardFields(data) };
    picks.load(data.preview(body), ({ results }) => (results.length ? h(".cards.grid", results.map(card)) : empty("There is nothing left to suggest.")));
    const chip = (entry) =>
      h("button.chip", { onclick: (event) => event.detail < 2 && change(history.filter((other) => other !== entry)), "aria-label": `Take back ${titleOf(entry)}` }, titleOf(entry), h("b", choices.length === 5 ? `${plain(entry.entry.rating ?? 0)}★` : entry.name), "×");
    mine.show(history.length ? h(".row", history.map(chip), h("button.quiet.small", { onclick: () => change([]) }, "Start over")) : h("p.muted", "Nothing yet. Rate an item or two, and the list follows."));
    if (hadFocus) picks.element.focus({ preventScroll: true });
  }

  picks.element.tabIndex = -1;
  found.body.before(searchBox("Search by title", query().q, search));
  search(query().q);
  update();
  return [heading("Try it", "Rate a few items as a guest. Nothing is stored."), h(".grid.lopsided", h(".stack", found.element, mine.element), picks.element)];
}
