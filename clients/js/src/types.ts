// Every request and reply takes its type from the server's OpenAPI document.
import type { components, paths } from "./schema.js";

type Schemas = components["schemas"];
type Json<T> = T extends { content: { "application/json": infer Value } } ? Value : never;
type Post<R extends Route> = paths[`/v1/datasets/{dataset}/${R}`]["post"];

export type Route = "recommendations" | "pages" | "events" | "tokens";
export type Body<R extends Route> = Json<NonNullable<Post<R>["requestBody"]>>;
export type Reply<R extends Route> = Json<Post<R>["responses"][Extract<keyof Post<R>["responses"], 200 | 201>]>;

export type ListRequest = Body<"recommendations">;
export type List = Reply<"recommendations">;
export type PageRequest = Body<"pages">;
export type Page = Reply<"pages">;
export type TokenRequest = Body<"tokens">;
export type Token = Reply<"tokens">;
export type Result = Schemas["Recommendation"];
export type TrackedEvent = Schemas["Event"];

/** What the page's backend is told when a token is needed. */
export interface Visitor {
  /** Pass it on to `POST D/tokens`, which then keeps the guest's id, or merges the guest into the signed-in user. */
  guest_secret: TokenRequest["guest_secret"];
  consent: boolean;
}

export interface Options {
  /** The address of the server. */
  url: string;
  dataset: string;
  /** In a browser: a function that gets a reply of `POST D/tokens` from your backend, or a URL to post the visitor to. */
  token?: string | ((visitor: Visitor) => Promise<Token>);
  /** On a backend, in place of `token`. */
  key?: string;
  /** Whether the visitor has already agreed to be tracked. A client with a key needs none. */
  consent?: boolean;
  /** Milliseconds that one try may take. The default is 10,000. */
  timeout?: number;
  /** How often a call is tried again after a passing fault. The default is 2. */
  retries?: number;
  /** Milliseconds for which events are gathered into a batch. The default is 1,000. */
  flushInterval?: number;
  /** Hears of faults that no call can throw, such as a refused event. The default is `console.warn`. */
  onError?: (error: unknown, events?: TrackedEvent[]) => void;
}
