import type { Likewise } from "./client.js";
import { addStyles } from "./styles.js";
import { fill, needsOf } from "./template.js";
import type { List, ListRequest, Result } from "./types.js";

/** A card is seen once half of it has been on screen for this long. */
const SEEN_AFTER_MS = 500;

export interface Selection {
  item: Result;
  list_id: string;
}

interface Card extends Selection {
  onScreen?: boolean;
  seen?: boolean;
  timer?: ReturnType<typeof setTimeout>;
}

/** Importing the package on a server, as for server-side rendering, must not fail. */
const Base = globalThis.HTMLElement ?? (Object as never);

export function make<K extends keyof HTMLElementTagNameMap>(tag: K, attributes: Record<string, string> = {}) {
  const element = document.createElement(tag);
  for (const name in attributes) element.setAttribute(name, attributes[name]);
  return element;
}

/** What both elements do: draw a list as cards, and report those that are seen and clicked. */
export abstract class Cards extends Base {
  static client: Likewise;
  static observedAttributes = ["scenario", "item", "n", "filter", "history", "fields", "options", "link", "image"];

  /** The list that is shown. */
  list?: List;
  protected readonly container = make("ul", { class: "likewise-cards" });
  #cards = new Map<Element, Card>();
  #connection?: AbortController;
  #started = false;
  #observer = new IntersectionObserver(
    (entries) => {
      for (const { target, intersectionRatio, intersectionRect } of entries) {
        const card = this.#cards.get(target);
        // Half of a very tall card never fits on the screen.
        if (card) this.#watch(card, intersectionRatio >= 0.5 || intersectionRect.height >= innerHeight / 2);
      }
    },
    { threshold: [0, 0.1, 0.25, 0.5] },
  );

  /** Asks for the list again. */
  abstract reload(): void;
  protected abstract start(signal: AbortSignal): void;

  connectedCallback(): void {
    const { signal } = (this.#connection = new AbortController());
    const start = () => {
      addStyles(this.getRootNode() as Document | ShadowRoot);
      this.append(this.container);
      this.container.addEventListener("click", (event) => this.#clicked(event), { signal });
      this.container.addEventListener("auxclick", (event) => event.button === 1 && this.#clicked(event), { signal });
      document.addEventListener("visibilitychange", () => this.#cards.forEach((card) => this.#watch(card)), { signal });
      Cards.client.addEventListener("change", () => this.reload(), { signal });
      this.#started = true;
      this.start(signal);
    };
    // While the page is being parsed, the element's template may not be there yet.
    if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", start, { signal });
    else start();
  }

  disconnectedCallback(): void {
    this.#connection?.abort();
    this.#started = false;
    this.draw();
  }

  attributeChangedCallback(_: string, before: string | null, after: string | null): void {
    if (this.#started && before !== after) this.reload();
  }

  /** The options that the attributes and the template ask for. */
  request(): ListRequest {
    const request = JSON.parse(this.getAttribute("options") || "{}");
    for (const name of ["scenario", "item", "filter", "n"]) {
      const value = this.getAttribute(name);
      if (value) request[name] = name === "n" ? +value : value;
    }
    const history = this.getAttribute("history");
    if (history) request.history = JSON.parse(history).map((item: unknown) => (typeof item === "object" ? item : { item }));
    const { fields, explain } = needsOf(this.#template());
    const named = `${this.getAttribute("fields") ?? ""},${request.fields ?? ""}`.split(",");
    fields.push(...named.map((name) => name.trim()).filter(Boolean));
    if (fields.length) request.fields = [...new Set(fields)];
    if (explain) request.explain = true;
    return request;
  }

  protected draw(list?: List): HTMLElement[] {
    this.#observer.disconnect();
    this.#cards.forEach((card) => clearTimeout(card.timer));
    this.#cards.clear();
    this.list = list;
    const template = this.#template();
    const elements = (list?.results ?? []).map((item) => {
      const element = make("li", { "data-item": item.id });
      element.append(fill(template, item));
      for (const image of element.querySelectorAll("img")) image.addEventListener("error", () => (image.style.visibility = "hidden"));
      this.#cards.set(element, { item, list_id: list!.list_id });
      this.#observer.observe(element);
      return element;
    });
    this.container.replaceChildren(...elements);
    return elements;
  }

  protected announce(name: string, detail: unknown): boolean {
    return this.dispatchEvent(new CustomEvent(`likewise-${name}`, { detail, bubbles: true, composed: true, cancelable: true }));
  }

  protected fail(error: unknown): void {
    if (this.announce("error", error)) Cards.client.onError(error);
  }

  #template(): Node {
    const own = this.querySelector<HTMLTemplateElement>(":scope > template");
    // A fragment of a template is inert, so an image in it is not fetched before its address is filled in.
    const { content } = make("template");
    if (own) {
      // Frameworks such as React put children in the template itself, and not in its content.
      for (const node of [...own.content.childNodes, ...own.childNodes]) content.append(content.ownerDocument.importNode(node, true));
      return content;
    }
    const [link, image] = [this.getAttribute("link"), this.getAttribute("image")];
    const card = content.appendChild(make("a", { class: "likewise-card" }));
    if (link) card.setAttribute("href", link);
    if (image) card.appendChild(make("img", { alt: "", loading: "lazy" })).setAttribute("src", image);
    card.append("{title}");
    return content;
  }

  #watch(card: Card, onScreen = card.onScreen): void {
    card.onScreen = onScreen;
    if (onScreen && !document.hidden) card.timer ??= setTimeout(() => this.#see(card), SEEN_AFTER_MS);
    else card.timer = void clearTimeout(card.timer);
  }

  #see(card: Card): void {
    card.seen ||= Cards.client.track({ type: "impression", item: card.item.id, list_id: card.list_id });
  }

  #clicked(event: MouseEvent): void {
    const card = event.composedPath().map((node) => this.#cards.get(node as Element)).find(Boolean);
    if (!card) return;
    const { item, list_id } = card;
    this.#see(card);
    Cards.client.track({ type: "click", item: item.id, list_id });
    if (event.type === "click" && !this.announce("select", { item, list_id })) event.preventDefault();
  }
}
