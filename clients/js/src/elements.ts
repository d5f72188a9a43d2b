import { Cards, type Selection } from "./cards.js";
import type { Likewise } from "./client.js";
import { LikewiseList } from "./list.js";
import { LikewiseSearch } from "./search.js";
import type { List } from "./types.js";

/** Makes `<likewise-list>` and `<likewise-search>` work, with this client. Only the first call in a page does anything. */
export function defineElements(client: Likewise): void {
  if (!globalThis.customElements || customElements.get("likewise-list")) return;
  Cards.client = client;
  customElements.define("likewise-list", LikewiseList);
  customElements.define("likewise-search", LikewiseSearch);
}

declare global {
  interface HTMLElementTagNameMap {
    "likewise-list": LikewiseList;
    "likewise-search": LikewiseSearch;
  }
  interface GlobalEventHandlersEventMap {
    "likewise-load": CustomEvent<List>;
    "likewise-select": CustomEvent<Selection>;
    "likewise-error": CustomEvent<unknown>;
  }
}
