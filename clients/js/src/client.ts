import { Outbox } from "./outbox.js";
import { Session } from "./session.js";
import { Transport } from "./transport.js";
import type { Body, List, ListRequest, Options, Page, PageRequest, Reply, Token, TokenRequest, TrackedEvent } from "./types.js";

/** A list waits this long for the events before it, so that it reflects them. */
const WAIT_FOR_EVENTS_MS = 1000;

/** A client for one dataset. It dispatches `change` when the visitor or their consent has changed. */
export class Likewise extends EventTarget {
  readonly onError: NonNullable<Options["onError"]>;
  #session: Session;
  #transport: Transport;
  #outbox: Outbox;
  #hidden = false;

  constructor(options: Options) {
    super();
    const { url, dataset, key, token, timeout = 10_000, flushInterval = 1000 } = options;
    const inPage = typeof document !== "undefined";
    if (typeof url !== "string" || !dataset || !key === !token) throw new TypeError("Give a url, a dataset, and a token or a key.");
    if (key && inPage) throw new TypeError("A key in a page lets anyone read every user. Give a token.");
    const base = `${url.replace(/\/+$/, "")}/v1/datasets/${encodeURIComponent(dataset)}`;
    const prefix = `likewise:${base}`;
    this.onError = options.onError ?? ((...fault) => console.warn(...fault));
    this.#session = new Session(options, prefix, timeout);
    this.#transport = new Transport(base, options, this.#session, timeout);
    this.#outbox = new Outbox(prefix, this.#session, this.#transport, flushInterval, this.onError);
    if (this.#session.consent) this.#outbox.restore();
    if (inPage) {
      const setHidden = (hidden: boolean) => (this.#hidden = hidden) && this.#outbox.leave();
      document.addEventListener("visibilitychange", () => setHidden(document.hidden));
      addEventListener("pagehide", () => setHidden(true));
      addEventListener("pageshow", () => setHidden(document.hidden));
    }
  }

  /** The id of the user or guest, once there is a token. */
  get user(): string | undefined {
    return this.#session.token?.user;
  }

  /** Says whether the visitor may be tracked. `false` also forgets the guest, and the events that are still waiting. */
  consent(given: boolean): void {
    const changed = (given = given === true) !== this.#session.consent;
    this.#session.setConsent(given);
    if (!given) this.#outbox.clear();
    else if (changed) this.#outbox.restore();
    if (changed) this.dispatchEvent(new Event("change"));
  }

  /** Call it after a login or a logout that loads no new page. It gets a new token, which at a login merges the guest. */
  async identify(): Promise<string | undefined> {
    this.#session.end(this.#outbox.leave());
    this.dispatchEvent(new Event("change"));
    return this.#transport.retrying(async (token) => token?.user);
  }

  recommend(request: ListRequest = {}, signal?: AbortSignal): Promise<List> {
    return this.#ask("recommendations", request, signal);
  }

  search(q: string, request: ListRequest = {}, signal?: AbortSignal): Promise<List> {
    return this.recommend({ ...request, q }, signal);
  }

  /** Several rows, with no item in two. */
  page(request: PageRequest, signal?: AbortSignal): Promise<Page> {
    return this.#ask("pages", request, signal);
  }

  /** Queues an event for the next batch. Without consent it does nothing, and returns false. */
  track(event: TrackedEvent): boolean {
    if (!this.#session.consent) return false;
    this.#outbox.add(event);
    // The page may be closing, and then no timer will run.
    if (this.#hidden) queueMicrotask(() => this.#outbox.leave());
    return true;
  }

  /** Sends the waiting events now. If that fails, it rejects and they are kept for another try. */
  flush(): Promise<void> {
    return this.#outbox.flush();
  }

  /** For a backend with a key: makes a browser's token. */
  createToken(request: TokenRequest = {}): Promise<Token> {
    return this.#transport.retrying((token) => this.#transport.post("tokens", request, token));
  }

  async #ask<R extends "recommendations" | "pages">(route: R, request: Body<R>, signal?: AbortSignal): Promise<Reply<R>> {
    if (this.#outbox.hasNews) {
      await new Promise((resume) => {
        const timer = setTimeout(resume, WAIT_FOR_EVENTS_MS);
        this.flush().catch(this.onError).finally(() => resume(clearTimeout(timer)));
      });
    }
    const attempt = (token?: Token) => this.#transport.post(route, { user: token?.user, ...request }, token, { signal });
    return this.#transport.retrying(attempt, signal);
  }
}
