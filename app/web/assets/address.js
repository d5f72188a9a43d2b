// The address holds each page's state, so that it can be shared and the back button works.

import { withQuery } from "./api.js";

export const query = () => Object.fromEntries(new URLSearchParams(location.search));

export function go(address) {
  history.pushState(null, "", address);
  refresh();
}

export const refresh = () => dispatchEvent(new PopStateEvent("popstate"));

// For a change within a page, which redraws itself.
export function remember(changes, { step = true } = {}) {
  const address = withQuery(location.pathname, { ...query(), ...changes });
  if (address !== location.pathname + location.search) history[step ? "pushState" : "replaceState"](null, "", address);
}
