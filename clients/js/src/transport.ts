import { LikewiseError, isRefusal } from "./errors.js";
import type { Session } from "./session.js";
import type { Body, Options, Reply, Route, Token } from "./types.js";

const FIRST_BACKOFF_MS = 250;
/** The `Date` header is in whole seconds and may lag, so a smaller difference between the clocks says nothing. */
const LEAST_SKEW_MS = 3000;

export const sleep = (ms: number) => new Promise((resume) => setTimeout(resume, ms));

/** Calls to one dataset, with credentials, timeouts and retries. */
export class Transport {
  /** How many milliseconds the server's clock is ahead of ours. */
  skew = 0;
  /** The server has asked not to be called before this time. */
  notBefore = 0;
  #base: string;
  #options: Options;
  #session: Session;
  #timeout: number;

  constructor(base: string, options: Options, session: Session, timeout: number) {
    this.#base = base;
    this.#options = options;
    this.#session = session;
    this.#timeout = timeout;
  }

  async token(): Promise<Token | undefined> {
    return this.#options.key ? undefined : this.#session.current(Date.now() + this.skew);
  }

  /** Runs `attempt` until it succeeds or is refused. Each try gets the token of the moment, which may be another user's. */
  async retrying<T>(attempt: (token?: Token) => Promise<T>, signal?: AbortSignal): Promise<T> {
    for (let failures = 0, renewed = false; ; ) {
      const wait = this.notBefore - Date.now();
      if (wait > this.#timeout) throw new LikewiseError(`The server asks for a pause of ${Math.ceil(wait / 1000)} s.`, 429);
      if (wait > 0) await sleep(wait);
      let token;
      try {
        return await attempt((token = await this.token()));
      } catch (error) {
        signal?.throwIfAborted();
        if (!(error instanceof LikewiseError) || isRefusal(error)) throw error;
        if (error.status === 401) {
          if (!token || renewed) throw error;
          // Another call may have renewed it already.
          if (this.#session.token === token) this.#session.token = undefined;
          renewed = true;
        } else if (failures < (this.#options.retries ?? 2)) {
          await sleep(FIRST_BACKOFF_MS * 2 ** failures++ * (0.5 + Math.random()));
        } else throw error;
      }
    }
  }

  /** One try. With `keepalive`, it goes on after the page has closed. */
  async post<R extends Route>(
    route: R,
    body: Body<R>,
    token?: Token,
    { signal, keepalive }: { signal?: AbortSignal; keepalive?: boolean } = {},
  ): Promise<Reply<R>> {
    signal?.throwIfAborted();
    const json = JSON.stringify(body);
    const controller = new AbortController();
    const abort = () => controller.abort();
    const timer = setTimeout(abort, this.#timeout);
    signal?.addEventListener("abort", abort);
    let response, reply;
    try {
      response = await fetch(`${this.#base}/${route}`, {
        method: "POST",
        headers: { Authorization: `Bearer ${token?.token ?? this.#options.key}`, "Content-Type": "application/json" },
        body: json,
        credentials: "omit",
        signal: controller.signal,
        keepalive,
      });
      this.#readClocks(response.headers);
      // A proxy's error page is not JSON.
      reply = await (response.ok ? response.json() : response.json().catch(() => null));
    } catch (cause) {
      throw new LikewiseError(`No reply from ${this.#base}.`, 0, { cause });
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    }
    if (!response.ok) throw new LikewiseError(reply?.detail ?? `The server answered ${response.status}.`, response.status);
    return reply;
  }

  #readClocks(headers: Headers): void {
    const now = Date.now();
    const skew = Date.parse(headers.get("Date")!) + 1000 - now;
    if (Math.abs(skew - this.skew) > LEAST_SKEW_MS) this.skew = skew;
    const after = headers.get("Retry-After");
    const until = after ? now + +after * 1000 || Date.parse(after) - this.skew : 0;
    if (until > this.notBefore) this.notBefore = until;
  }
}
