export { Likewise } from "./client.js";
export { defineElements } from "./elements.js";
export { LikewiseError } from "./errors.js";
export type { Selection } from "./cards.js";
export type { LikewiseList } from "./list.js";
export type { LikewiseSearch } from "./search.js";
export type { List, ListRequest, Options, Page, PageRequest, Result, Token, TokenRequest, TrackedEvent, Visitor } from "./types.js";
