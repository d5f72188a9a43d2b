import { go } from "../address.js";
import { Dataset } from "../api.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { action, heading } from "../parts/widgets.js";
import { dropZone, importDropped } from "./importing.js";

async function loadDemo(report) {
  const demo = new Dataset("demo");
  await demo.run("POST", "/demo", undefined, (share) => report(share / 4, "Loading the films"));
  await demo.run("POST", "/train", undefined, (share) => report((1 + 3 * share) / 4, "Training"));
  return () => go(`${demo.page}/try`);
}

function card({ name, counts }) {
  const parts = Object.entries({ user: counts.users, item: counts.items, rating: counts.ratings, event: counts.events });
  const said = parts.filter(([, number]) => number).map(([noun, number]) => counted(number, noun).replace(" ", "\u00a0"));
  return h("a.panel.link", { href: new Dataset(name).page }, h("h2", name), h("p.muted", said.join(" · ") || "Empty"));
}

export function home(datasets) {
  const starts = h(
    ".grid",
    !datasets.some(({ name }) => name === "demo") &&
      h(
        "section.panel.stack",
        h("h2", "Try the demo"),
        h("p.muted", "300 well-known films, with simulated ratings. Rate a few, and see what it suggests and why."),
        action("Load the demo", loadDemo),
      ),
    h("section.panel.stack", h("h2", "Bring your own data"), dropZone(importDropped)),
  );
  if (datasets.length) return [heading("Datasets"), h(".grid.cards", datasets.map(card)), starts];
  return [h(".welcome", h("h1", "Welcome to Likewise"), h("p.muted", "Recommendations that follow every click, with a reason for each. There is no data yet.")), starts];
}
