// How items, users and reasons are shown.

import { path } from "../api.js";
import { h } from "../dom.js";
import { attribute, listed } from "../format.js";

const PICTURE_NAME = /image|img|picture|photo|poster|thumb|cover/i;
const PICTURE_FILE = /\.(jpe?g|png|gif|webp|avif|svg)(\?|$)/i;

export const isWebLink = (value) => /^https?:\/\//i.test(value);
export const titleOf = (item) => item.title ?? item.id ?? item.item;
export const itemPage = (data, id) => data.page + path`/items/${id}`;
export const itemLink = (data, item) => h("a", { href: itemPage(data, item.id ?? item.item) }, titleOf(item));
export const userLink = (data, id) => h("a", { href: data.page + path`/users/${id}` }, userName(id));
export const userName = (id) => (/^\d+$/.test(id) ? `User ${id}` : id);

// A few attributes that say what a user or an item is.
export function telling(types) {
  const named = (...wanted) => Object.keys(types).filter((name) => wanted.includes(types[name]) && name !== "title");
  return [...named("number").slice(0, 1), ...named("tags", "category").slice(0, 2)];
}

// What `fields` should ask for, to draw a card. A name with a comma cannot be asked for.
export function cardFields(data) {
  const types = data.about.item_attributes;
  const links = Object.keys(types).filter((name) => types[name] === "link");
  return [...telling(types), ...links].filter((name) => !name.includes(","));
}

export function summary({ attributes = {}, title = "" }, types) {
  const said = (name) => {
    const value = attributes[name];
    if (Array.isArray(value)) return attribute(value.slice(0, 3));
    return types[name] === "number" && !/year/i.test(name) ? `${name} ${value}` : attribute(value);
  };
  return telling(types).filter((name) => Object.hasOwn(attributes, name)).map(said).slice(0, 2).filter((text) => !title.includes(text)).join(" · ");
}

export function picture(attributes = {}) {
  const isPicture = ([name, value]) => typeof value === "string" && isWebLink(value) && (PICTURE_NAME.test(name) || PICTURE_FILE.test(value));
  const src = Object.entries(attributes).find(isPicture)?.[1];
  return src && h("img.picture", { src, alt: "", loading: "lazy", onerror: (event) => event.target.remove() });
}

export const featureName = (name) => name.replace(/^([^=:]+)=/, "$1: ").replace(/^([^=: ]+):(\S+)$/, "$1: “$2”");

export function reasonName(data, reason) {
  if (reason.kind === "item") return itemLink(data, reason);
  if (reason.kind === "neighbor") return userLink(data, reason.id);
  if (reason.kind === "feature") return featureName(reason.id);
  if (reason.kind === "boost") return `boost: ${reason.id}`;
  return reason.id ?? { rest: "all the rest", baseline: "starting point" }[reason.kind] ?? reason.kind;
}

// `because` holds only what the user did like. `reasons` can also have an item that they rated low.
export function because(result, who = "you") {
  const causes = (kind) => (result.because ?? []).filter((cause) => cause.kind === kind).slice(0, 2);
  const positive = (kind) => (result.reasons ?? []).filter((reason) => reason.kind === kind && reason.contribution > 0);
  if (causes("item").length) return `because ${who} liked ${listed(causes("item").map(titleOf))}`;
  if (causes("feature").length) return `because ${who} like ${listed(causes("feature").map(({ id }) => featureName(id)))}`;
  if (positive("neighbor").length) return `liked by ${listed(positive("neighbor").slice(0, 2).map(({ id }) => userName(id)))}`;
  if (positive("factor").length) return `mostly by ${positive("factor")[0].id}`;
  if (result.source === "explore") return "little shown so far, and given a try";
  return result.source === "popular" && result.score > 0 ? "popular with everyone" : "";
}

export const ranking = (rows) =>
  h("ol.ranking", rows.map(([name, detail, value]) => h("li", h("div", name, detail && h("small.muted", detail)), h(".number.muted", value))));
