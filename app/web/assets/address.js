// The address holds each page's state, so that it can be shared and the back button works.

import { key, withQuery } from "./api.js";

export const query = () => Object.fromEntries(new URLSearchParams(location.search));

// Each page is one step of the history, which also keeps how far that page was scrolled.
export function go(address, { replace = false } = {}) {
  const isSame = address === location.pathname + location.search;
  keepScroll();
  history[replace || isSame ? "replaceState" : "pushState"]({ scroll: 0 }, "", address);
  refresh();
}

export const keepScroll = () => history.replaceState({ scroll: scrollY }, "");

// The link that the server prints ends in #key=KEY. A browser sends no fragment, so the key reaches no log.
// Returns whether the address had a key.
export function signInFromLink() {
  const given = new URLSearchParams(location.hash.slice(1)).get("key");
  if (given === null) return false;
  history.replaceState(null, "", location.pathname + location.search);
  if (key.isWellFormed(given)) key.set(given);
  return true;
}

export const refresh = () => dispatchEvent(new PopStateEvent("popstate"));

// For a change within a page, which is no step of the history.
export const remember = (changes) => history.replaceState(history.state, "", withQuery(location.pathname, { ...query(), ...changes }));
