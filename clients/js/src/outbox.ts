import { LikewiseError, isRefusal } from "./errors.js";
import type { Session } from "./session.js";
import { Stored } from "./storage.js";
import type { Transport } from "./transport.js";
import type { Options, Token, TrackedEvent } from "./types.js";

// A token may send 100 events in 64 KiB, none older than a day. Browsers allow a closing page 64 KiB in all.
const BATCH_EVENTS = 100;
const BATCH_BYTES = 60_000;
const OLDEST_MS = 23.9 * 3600_000;
const MOST_WAITING = 10_000;
const MOST_SAVED = 500;
const AFTER_FAILURE_MS = 15_000;

interface Entry {
  /** Its own name, since the lines of a cart may share the event's id. */
  name: string;
  event: TrackedEvent;
  /** When it happened, by our clock. */
  at: number;
  /** The signed-in user who did it. A guest's events have none, and so follow them through a login. */
  owner?: string;
}

const randomId = () => crypto.getRandomValues(new Uint32Array(4)).reduce((id, part) => id + part.toString(36), "");
const bytes = (value: unknown) => new TextEncoder().encode(JSON.stringify(value)).length + 1;
const spelling = (type: unknown) => `${type}`.toLowerCase().replace(/[\s_.:/-]/g, "");
const ownerOf = (token?: Token) => (token?.guest_secret ? undefined : token?.user);

/** Events that the server has not confirmed yet. Each has an id, so sending one twice does no harm. */
export class Outbox {
  #entries: Entry[] = [];
  #leaving = new Set<Entry>();
  #flushing?: Promise<void>;
  #timer?: ReturnType<typeof setTimeout>;
  #failed = false;
  #saved: Stored<Entry[]>;
  #session: Session;
  #transport: Transport;
  #interval: number;
  #report: NonNullable<Options["onError"]>;

  constructor(prefix: string, session: Session, transport: Transport, interval: number, report: NonNullable<Options["onError"]>) {
    this.#saved = new Stored(`${prefix}:events`);
    this.#session = session;
    this.#transport = transport;
    this.#interval = interval;
    this.#report = report;
  }

  /** Whether something is waiting that would change the next list. */
  get hasNews(): boolean {
    return !this.#failed && this.#entries.some(({ event }) => event.type !== "impression");
  }

  add(event: TrackedEvent): void {
    const name = randomId();
    // The copy is safe from later changes, and what cannot be JSON fails here rather than in a batch.
    const copy = JSON.parse(JSON.stringify({ ...event, id: event.id ?? name }));
    const entry = { name, event: copy, at: Date.now(), owner: ownerOf(this.#session.token) };
    this.#entries.push(entry);
    if (this.#entries.length > MOST_WAITING) this.#drop([this.#entries[0]], "Too many events are waiting.");
    // A page that closes has no time to get a token, so that is done now.
    if (!this.#session.token && !this.#failed) {
      this.#transport.token().then((token) => (entry.owner = ownerOf(token)), () => {});
    }
    this.#schedule(this.#interval);
  }

  /** Takes up what earlier pages could not see confirmed. */
  restore(): void {
    this.#entries.unshift(...this.#readSaved());
    if (this.#entries.length) this.#schedule(this.#interval);
  }

  clear(): void {
    this.#entries = [];
    this.#saved.set();
  }

  flush(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    return (this.#flushing ??= this.#drain());
  }

  /** Sends what it can at once, in calls that outlive the page, and saves it for the next page in case they fail. */
  async leave(): Promise<void> {
    if (!this.#entries.length) return;
    this.#save([...this.#without(this.#readSaved(), this.#entries), ...this.#entries]);
    const token = this.#session.token;
    if (!token || Date.now() < this.#transport.notBefore) return;
    this.#dropUnsendable(token);
    const waiting = this.#fitting(this.#entries.filter((entry) => !this.#leaving.has(entry)), Infinity, token);
    const calls = [];
    while (waiting.length) {
      const batch = waiting.splice(0, BATCH_EVENTS);
      for (const entry of batch) this.#leaving.add(entry);
      calls.push(this.#send(batch, token, true).finally(() => batch.forEach((entry) => this.#leaving.delete(entry))));
    }
    await Promise.allSettled(calls);
  }

  #schedule(delay: number): void {
    this.#timer ??= setTimeout(() => this.flush().catch(this.#report), delay);
  }

  async #drain(): Promise<void> {
    let size = BATCH_EVENTS;
    try {
      // So that events which are tracked in the same turn go in the same batch.
      await undefined;
      while (this.#entries.length) {
        let batch: Entry[] = [];
        const skew = this.#transport.skew;
        try {
          await this.#transport.retrying(async (token) => {
            if (token) this.#dropUnsendable(token);
            batch = this.#fitting(this.#entries, size, token);
            if (batch.length) await this.#send(batch, token);
          });
        } catch (error) {
          if (!isRefusal(error)) throw error;
          // Our clock was wrong, which may be why.
          if (skew !== this.#transport.skew) continue;
          // One bad event has the whole batch refused, so the batch is halved until that one is found.
          if (batch.length === 1) this.#drop(batch, error);
          size = batch.length >> 1 || BATCH_EVENTS;
        }
      }
      this.#failed = false;
    } catch (error) {
      this.#failed = true;
      this.#schedule(Math.max(AFTER_FAILURE_MS * (1 + Math.random()), this.#transport.notBefore - Date.now()));
      // A Node program that has nothing else to do may end.
      (this.#timer as { unref?: () => void }).unref?.();
      throw error;
    } finally {
      this.#flushing = undefined;
    }
  }

  async #send(batch: Entry[], token?: Token, keepalive?: boolean): Promise<void> {
    await this.#transport.post("events", batch.map((entry) => this.#asSent(entry, token)), token, { keepalive });
    this.#remove(batch);
  }

  #asSent({ event, at }: Entry, token?: Token): TrackedEvent {
    const time = event.time ?? new Date(at + this.#transport.skew).toISOString();
    return { ...event, user: event.user ?? token?.user, time };
  }

  /** The first entries that fit in one call, and at least one. */
  #fitting(entries: Entry[], most: number, token?: Token): Entry[] {
    let count = 0;
    for (let room = BATCH_BYTES; count < Math.min(most, entries.length); count++) {
      if ((room -= bytes(this.#asSent(entries[count], token))) < 0) break;
    }
    return entries.slice(0, count || 1);
  }

  #dropUnsendable(token: Token): void {
    const types = token.event_types.map(spelling);
    const drop = (test: (entry: Entry) => unknown, why: string) => this.#drop(this.#entries.filter(test), why);
    drop(({ owner }) => owner && owner !== token.user, "The user has changed.");
    drop(({ at }) => at < Date.now() - OLDEST_MS, "The events are a day old.");
    drop(({ event }) => !types.includes(spelling(event.type)), "The token's event_types do not allow these events.");
  }

  #drop(entries: Entry[], why: unknown): void {
    if (!entries.length) return;
    this.#remove(entries);
    this.#report(typeof why === "string" ? new LikewiseError(why) : why, entries.map(({ event }) => event));
  }

  #remove(entries: Entry[]): void {
    this.#entries = this.#without(this.#entries, entries);
    if (this.#session.consent) this.#save(this.#without(this.#readSaved(), entries));
  }

  #without(entries: Entry[], others: Entry[]): Entry[] {
    const names = new Set(others.map(({ name }) => name));
    return entries.filter(({ name }) => !names.has(name));
  }

  #readSaved(): Entry[] {
    const saved = this.#saved.get();
    return Array.isArray(saved) ? saved.filter((entry) => entry?.event && Number.isFinite(entry.at)) : [];
  }

  #save(entries: Entry[]): void {
    this.#saved.set(entries.length ? entries.slice(-MOST_SAVED) : undefined);
  }
}
