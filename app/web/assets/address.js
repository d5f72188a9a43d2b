// The address holds each page's state, so that it can be shared and the back button works.

import { key, withQuery } from "./api.js";

export const query = () => Object.fromEntries(new URLSearchParams(location.search));

export function go(address) {
  history.pushState(null, "", address);
  refresh();
}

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

// For a change within a page, which redraws itself.
export function remember(changes, { step = true } = {}) {
  const address = withQuery(location.pathname, { ...query(), ...changes });
  if (address !== location.pathname + location.search) history[step ? "pushState" : "replaceState"](null, "", address);
}
