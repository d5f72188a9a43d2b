import { go } from "../address.js";
import { access, Dataset, may } from "../api.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { action } from "../parts/forms.js";
import { runJob, train } from "../parts/jobs.js";
import { heading } from "../parts/widgets.js";
import { dropZone, importDropped } from "./importing.js";

async function loadDemo() {
  const demo = new Dataset("demo");
  await runJob(demo, "Loading the films", "import", () => demo.call("POST", "/demo").send());
  await train(demo);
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
    may("admin") && !access.datasets && !datasets.some(({ name }) => name === "demo") &&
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
