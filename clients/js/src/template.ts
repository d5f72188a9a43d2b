// Fills a card's template. Values come from the catalog and are untrusted, so they only ever become text or web addresses.
import type { Result } from "./types.js";

/** `{name}`, or `{price:EUR}` for an amount of money. */
const PLACEHOLDER = /\{([^{}:"]+)(?::([A-Z]{3}))?\}/g;
const TEXT_ATTRIBUTE = /^(alt|title|value|datetime|content|aria-.+|data-.+)$/;
const OWN_FIELDS = ["id", "title", "because"];

function valueOf(result: Result, name: string, currency?: string): string {
  const because = result.because?.map(({ title }) => title);
  const own = { id: result.id, title: result.title ?? result.id, because };
  const value = new Map<string, unknown>(Object.entries({ ...result.attributes, ...own })).get(name) ?? "";
  if (currency && typeof value === "number") {
    return value.toLocaleString(document.documentElement.lang.replace("_", "-") || undefined, { style: "currency", currency });
  }
  return [value].flat().join(", ");
}

function webAddress(pattern: string, result: Result): string {
  // A placeholder at the start is an address. One further on is a part of an address.
  const address = pattern.replace(PLACEHOLDER, (_, name, currency, at) => {
    const value = valueOf(result, name, currency);
    return at ? encodeURIComponent(value) : value;
  });
  try {
    return /^https?:$/.test(new URL(address, document.baseURI).protocol) ? address : "";
  } catch {
    return "";
  }
}

function* nodesOf(parent: Node): Generator<Node> {
  for (const node of [...parent.childNodes]) {
    if (/^(script|style)$/i.test(node.nodeName)) continue;
    yield node;
    yield* nodesOf(node);
  }
}

/** What a list must be asked for, to fill this template. */
export function needsOf(template: Node): { fields: string[]; explain: boolean } {
  const names = new Set<string>();
  for (const node of nodesOf(template)) {
    const texts = node instanceof Element ? [...node.attributes].map(({ value }) => value) : node instanceof Text ? [node.data] : [];
    for (const text of texts) for (const [, name] of text.matchAll(PLACEHOLDER)) names.add(name);
  }
  return { fields: [...names].filter((name) => !OWN_FIELDS.includes(name)), explain: names.has("because") };
}

export function fill(template: Node, result: Result): Node {
  const card = template.cloneNode(true);
  const asText = (pattern: string) => pattern.replace(PLACEHOLDER, (_, name, currency) => valueOf(result, name, currency));
  for (const node of nodesOf(card)) {
    if (node instanceof Text) node.data = asText(node.data);
    if (!(node instanceof Element)) continue;
    for (const { name, value } of [...node.attributes]) {
      if (!value.match(PLACEHOLDER)) continue;
      const isAddress = ["a href", "img src"].includes(`${node.localName} ${name}`);
      const filled = isAddress ? webAddress(value, result) : TEXT_ATTRIBUTE.test(name) ? asText(value) : "";
      if (filled) node.setAttribute(name, filled);
      else if (name === "src" || name === "data-if") node.remove();
      else node.removeAttribute(name);
    }
  }
  return card;
}
