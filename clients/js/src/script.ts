// What the server serves as /likewise.js. A tag that names a dataset also makes the client, as `window.likewise`.
import { Likewise, LikewiseError, defineElements } from "./index.js";

Object.assign(window, { Likewise: Object.assign(Likewise, { defineElements, Error: LikewiseError }) });

const tag = document.currentScript as HTMLScriptElement | null;
if (tag?.dataset.dataset) {
  const { dataset, token, consent, url = new URL(".", tag.src).href } = tag.dataset;
  const likewise = new Likewise({ url, dataset, token, consent: consent === "true" });
  Object.assign(window, { likewise });
  defineElements(likewise);
}
