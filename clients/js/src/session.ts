import { LikewiseError } from "./errors.js";
import { Stored } from "./storage.js";
import type { Options, Token, Visitor } from "./types.js";

const RENEW_EARLY_MS = 30_000;

/** Who the visitor is: their consent, their token, and the secret behind a guest's id. */
export class Session {
  consent: boolean;
  token?: Token;
  #renewal?: Promise<Token>;
  /** Counts the changes of visitor, so that a token which was asked for before one is not used after it. */
  #changes = 0;
  #lastEvents?: Promise<unknown>;
  #source: Options["token"];
  #timeout: number;
  #secret: Stored<string>;
  #secretBeforeConsent?: string;

  constructor(options: Options, prefix: string, timeout: number) {
    this.consent = !!(options.key || options.consent);
    this.#source = options.token;
    this.#timeout = timeout;
    this.#secret = new Stored(`${prefix}:guest`);
  }

  /** A token that is good at the server's time `now`. All callers share one renewal. */
  async current(now: number): Promise<Token> {
    if (this.token && !(Date.parse(this.token.expires_at!) < now + RENEW_EARLY_MS)) return this.token;
    return (this.#renewal ??= this.#renew().finally(() => (this.#renewal = undefined)));
  }

  /** Gives up the token. The next is asked for once the last events of this one have been sent. */
  end(lastEvents?: Promise<unknown>): void {
    this.token = undefined;
    this.#lastEvents = lastEvents;
    this.#changes++;
  }

  setConsent(given: boolean): void {
    // A returning guest gets their old id back. A new one keeps the id under which they have been shown lists.
    this.#secret.set(given ? (this.#secret.get() ?? this.#secretBeforeConsent) : undefined);
    if (given === this.consent) return;
    this.#secretBeforeConsent = undefined;
    this.consent = given;
    this.end();
  }

  async #renew(): Promise<Token> {
    await this.#lastEvents;
    const changes = this.#changes;
    const secret = this.consent ? this.#secret.get() : this.#secretBeforeConsent;
    const token = await this.#ask({ guest_secret: typeof secret === "string" ? secret : null, consent: this.consent });
    if (changes !== this.#changes) return this.#renew();
    if (this.consent) this.#secret.set(token.guest_secret);
    else this.#secretBeforeConsent = token.guest_secret;
    return (this.token = token);
  }

  async #ask(visitor: Visitor): Promise<Token> {
    const source = this.#source!;
    let timer;
    try {
      const token = await Promise.race([
        typeof source === "string" ? post(source, visitor) : source(visitor),
        new Promise<never>((_, reject) => (timer = setTimeout(reject, this.#timeout, "it took too long."))),
      ]);
      if (!token?.token || !token.user || !token.event_types) throw "give the whole reply of POST D/tokens.";
      return token;
    } catch (cause) {
      throw new LikewiseError(`Could not get a token: ${cause}`, 0, { cause });
    } finally {
      clearTimeout(timer);
    }
  }
}

async function post(url: string, visitor: Visitor): Promise<Token> {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(url, { method: "POST", headers, body: JSON.stringify(visitor) });
  if (!response.ok) throw `${url} answered ${response.status}.`;
  return response.json();
}
