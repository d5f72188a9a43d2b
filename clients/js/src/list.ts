import { Cards } from "./cards.js";
import { isRefusal } from "./errors.js";
import type { List, ListRequest } from "./types.js";

const MOST_ROWS = 20;

interface Row {
  element: LikewiseList;
  request: ListRequest;
  /** Which of the element's reloads it answers. */
  version: number;
}

/** `<likewise-list>`: a row of cards, which is hidden while it has none. */
export class LikewiseList extends Cards {
  static #all = new Set<LikewiseList>();
  static #due = new Set<LikewiseList>();
  static #loading = Promise.resolve();
  #version = 0;

  reload(): void {
    this.#version++;
    this.setAttribute("aria-busy", "true");
    // Rows that change together are asked for together, after any that are on their way, so that none repeats another.
    if (!LikewiseList.#due.size) {
      setTimeout(() => (LikewiseList.#loading = LikewiseList.#loading.then(() => LikewiseList.#loadDue()).catch(Cards.client.onError)));
    }
    LikewiseList.#due.add(this);
  }

  protected start(signal: AbortSignal): void {
    this.hidden = true;
    // Safari takes a list without markers for no list.
    this.container.setAttribute("role", "list");
    LikewiseList.#all.add(this);
    signal.addEventListener("abort", () => (this.#version++, LikewiseList.#all.delete(this)));
    const press = (event: KeyboardEvent) => {
      const card = event.target as HTMLElement;
      if (card.parentNode !== this.container || !["Enter", " "].includes(event.key)) return;
      event.preventDefault();
      card.click();
    };
    this.container.addEventListener("keydown", press, { signal });
    this.reload();
  }

  static async #loadDue(): Promise<void> {
    const due = [...this.#due].filter((element) => this.#all.has(element));
    this.#due.clear();
    due.sort((a, b) => (a.compareDocumentPosition(b) & Node.DOCUMENT_POSITION_FOLLOWING ? -1 : 1));
    const pages: Row[][] = [];
    for (const element of due) {
      const row = { element, request: {} as ListRequest, version: element.#version };
      try {
        row.request = element.request();
      } catch (error) {
        element.#show(row, undefined, error);
        continue;
      }
      if (element.getAttribute("item") === "" || row.request.history?.length === 0) element.#show(row);
      else {
        // A history holds for a whole page, so a row that has one goes alone.
        const isAlone = ({ element, request }: Row) => request.history || element.hasAttribute("repeats");
        const last = pages.at(-1);
        if (last && last.length < MOST_ROWS && !isAlone(last[0]) && !isAlone(row)) last.push(row);
        else pages.push([row]);
      }
    }
    const outdated = new Set(due);
    for (const rows of pages) await this.#load(rows, outdated);
  }

  static async #load(rows: Row[], outdated: Set<LikewiseList>): Promise<void> {
    const taken = [...this.#all].flatMap((element) => {
      const shown = outdated.has(element) || element.hasAttribute("repeats") ? [] : (element.list?.results ?? []);
      return [...shown.map(({ id }) => id), element.getAttribute("item") ?? ""].filter(Boolean);
    });
    try {
      const { rows: lists } = await Cards.client.page({
        history: rows[0].request.history,
        rows: rows.map(({ element, request: { history, ...options } }) =>
          element.hasAttribute("repeats") ? options : { ...options, exclude: [...(options.exclude ?? []), ...taken] },
        ),
      });
      rows.forEach((row, place) => row.element.#show(row, lists[place]));
    } catch (error) {
      // One row's mistake must not take the others with it.
      if (rows.length > 1 && isRefusal(error)) for (const row of rows) await this.#load([row], outdated);
      else for (const row of rows) row.element.#show(row, undefined, error);
    }
    for (const { element } of rows) outdated.delete(element);
  }

  #show({ version }: Row, list?: List, error?: unknown): void {
    if (version !== this.#version) return;
    const cards = this.draw(list);
    for (const card of cards) if (!card.querySelector("a[href],button,[tabindex]")) card.tabIndex = 0;
    for (const place of this.querySelectorAll("[data-anchor]")) place.textContent = list?.anchor?.title ?? list?.anchor?.id ?? "";
    this.hidden = !cards.length;
    this.removeAttribute("aria-busy");
    if (error) this.fail(error);
    else if (list) this.announce("load", list);
  }
}
