import { Cards, make } from "./cards.js";
import type { List } from "./types.js";

const DEBOUNCE_MS = 150;
/** Text that an input method has yet to convert. Other composed text is searched, as phones compose every word. */
const UNCONVERTED = /[\u3040-\u312f\u4e00-\u9fff\uff00-\uffef]/;

let boxes = 0;

/** `<likewise-search>`: a combobox whose options are the matches. */
export class LikewiseSearch extends Cards {
  #input!: HTMLInputElement;
  #status = make("span", { class: "likewise-status", role: "status" });
  #options: HTMLElement[] = [];
  #active = -1;
  #timer?: ReturnType<typeof setTimeout>;
  #call?: AbortController;

  reload(): void {
    if (this.container.hidden) this.#show();
    else this.#search();
  }

  protected start(signal: AbortSignal): void {
    const label = this.getAttribute("label") ?? "Search";
    const input = (this.#input =
      this.querySelector("input:not([type=hidden])") ??
      this.insertBefore(make("input", { type: "search", placeholder: label, "aria-label": label }), this.container));
    this.container.id ||= `likewise-matches-${++boxes}`;
    this.container.setAttribute("role", "listbox");
    this.container.setAttribute("aria-label", label);
    this.container.tabIndex = -1;
    const attributes = { role: "combobox", autocomplete: "off", "aria-autocomplete": "list", "aria-controls": this.container.id };
    for (const [name, value] of Object.entries(attributes)) input.setAttribute(name, value);
    this.append(this.#status);
    this.#show();

    const typed = (event: Event) => {
      const { isComposing, data } = event as InputEvent;
      this.#cancel();
      this.#activate(-1);
      if (!input.value.trim()) this.#show();
      else if (!(isComposing && UNCONVERTED.test(data ?? ""))) this.#timer = setTimeout(() => this.#search(), DEBOUNCE_MS);
    };
    input.addEventListener("input", typed, { signal });
    input.addEventListener("compositionend", typed, { signal });
    input.addEventListener("keydown", (event) => this.#press(event), { signal });
    input.addEventListener("blur", () => this.#close(), { signal });
    input.addEventListener("click", () => this.container.hidden && this.#search(), { signal });
    // The focus stays in the input, or the options would close before the click lands.
    this.container.addEventListener("mousedown", (event) => event.preventDefault(), { signal });
    this.container.addEventListener("click", () => this.#close(), { signal });
    signal.addEventListener("abort", () => this.#cancel());
  }

  async #search(): Promise<void> {
    this.#cancel();
    const text = this.#input.value.trim();
    if (!text) return;
    const { signal } = (this.#call = new AbortController());
    try {
      const list = await Cards.client.search(text, this.request(), signal);
      if (signal.aborted) return;
      this.#show(list);
      this.announce("load", list);
    } catch (error) {
      if (signal.aborted) return;
      this.#show();
      this.fail(error);
    }
  }

  #show(list?: List): void {
    this.#options = this.draw(list);
    this.#options.forEach((option, place) => {
      option.id = `${this.container.id}-${place}`;
      option.setAttribute("role", "option");
      for (const control of option.querySelectorAll<HTMLElement>("a,button")) control.tabIndex = -1;
    });
    const status = this.getAttribute("status") ?? "Matches: {n}";
    this.#status.textContent = list ? status.replace("{n}", `${this.#options.length}`) : "";
    this.#setOpen(this.#options.length > 0);
  }

  #press(event: KeyboardEvent): void {
    // These keys belong to the input method. Safari ends the composition first, and marks the key with 229.
    if (event.isComposing || event.keyCode === 229) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const option = this.#options[this.#active];
    const count = this.#options.length;
    if (step && this.container.hidden) this.#search();
    else if (step) this.#activate(option ? (this.#active + step + count) % count : step > 0 ? 0 : count - 1);
    else if (event.key === "Enter" && option) (option.querySelector<HTMLElement>("a[href]") ?? option).click();
    else if (event.key === "Escape" && !this.container.hidden) this.#close();
    else {
      if (event.key === "Escape") this.#cancel();
      if (["ArrowLeft", "ArrowRight", "Home", "End"].includes(event.key)) this.#activate(-1);
      return;
    }
    event.preventDefault();
  }

  #activate(place: number): void {
    this.#options.forEach((option, at) => option.setAttribute("aria-selected", `${at === place}`));
    const option = this.#options[(this.#active = place)];
    if (option) this.#input.setAttribute("aria-activedescendant", option.id);
    else this.#input.removeAttribute("aria-activedescendant");
    option?.scrollIntoView({ block: "nearest" });
  }

  #setOpen(open: boolean): void {
    this.container.hidden = !open;
    this.#input.setAttribute("aria-expanded", `${open}`);
    this.#activate(-1);
  }

  #close(): void {
    this.#cancel();
    this.#setOpen(false);
  }

  #cancel(): void {
    clearTimeout(this.#timer);
    this.#call?.abort();
  }
}
