/** One value in `localStorage`. Where there is none, or the browser forbids it, the value lasts as long as the page. */
export class Stored<T> {
  #key: string;
  #unsaved?: T;

  constructor(key: string) {
    this.#key = key;
  }

  get(): T | undefined {
    try {
      return this.#unsaved ?? JSON.parse(window.localStorage.getItem(this.#key)!) ?? undefined;
    } catch {
      return undefined;
    }
  }

  set(value?: T): void {
    try {
      if (value === undefined) window.localStorage.removeItem(this.#key);
      else window.localStorage.setItem(this.#key, JSON.stringify(value));
      this.#unsaved = undefined;
    } catch {
      this.#unsaved = value;
    }
  }
}
