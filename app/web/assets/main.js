import { go, keepScroll, signInFromLink } from "./address.js";
import { access, Call, Dataset, key, Problem } from "./api.js";
import { fill, h } from "./dom.js";
import { browse } from "./pages/browse.js";
import { experiment } from "./pages/experiments.js";
import { factors } from "./pages/factors.js";
import { guest } from "./pages/guest.js";
import { home } from "./pages/home.js";
import { importing } from "./pages/importing.js";
import { item } from "./pages/item.js";
import { askForKey, keys } from "./pages/keys.js";
import { model, models } from "./pages/models.js";
import { outcomes } from "./pages/outcomes.js";
import { overview } from "./pages/overview.js";
import { scenario, scenarios } from "./pages/scenarios.js";
import { settings } from "./pages/settings.js";
import { user } from "./pages/user.js";
import { resumeJobs } from "./parts/jobs.js";
import { failure, loading, select } from "./parts/widgets.js";

const TABS = {
  "": ["Overview", overview],
  try: ["Try it", guest],
  users: ["Users", (data, id) => (id ? user(data, id) : browse(data, "users"))],
  items: ["Items", (data, id) => (id ? item(data, id) : browse(data, "items"))],
  scenarios: ["Scenarios", (data, name) => (name ? scenario(data, name) : scenarios(data))],
  outcomes: ["Outcomes", (data, name) => (name ? experiment(data, name) : outcomes(data))],
  models: ["Models", (data, name) => (name ? model(data, name) : models(data))],
  factors: ["Factors", factors],
  import: ["Import", (data) => importing(data)],
  settings: ["Settings", settings],
};
const [top, page] = ["top", "page"].map((id) => document.getElementById(id));
let latest;

function themeButton() {
  const { dataset } = document.documentElement;
  dataset.theme = localStorage.getItem("theme") ?? "";
  const toggle = () => {
    const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    localStorage.setItem("theme", (dataset.theme = isDark ? "light" : "dark"));
  };
  return h("button.quiet", { onclick: toggle, "aria-label": "Switch between light and dark" }, "◐");
}

function header(names = [], data, tab) {
  const tabs = Object.entries(data ? TABS : {}).map(([name, [label]]) =>
    h("a", { href: name ? `${data.page}/${name}` : data.page, "aria-current": name === tab && "page" }, label),
  );
  fill(
    top,
    h(
      ".bar",
      h("a.brand", { href: "/" }, h("img", { src: "/assets/icon.svg", alt: "" }), "Likewise"),
      data && select(names, data.name, (name) => go(new Dataset(name).page), "Dataset"),
      h(".links", h("a", { href: "/keys" }, "Keys"), h("a", { href: "/docs", target: "_self" }, "API"), themeButton()),
    ),
    data && h("nav.tabs", { "aria-label": "Dataset" }, tabs),
  );
}

function decoded(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    throw new Problem(404, "There is no such page.");
  }
}

async function built() {
  const [first, name, tab = "", id] = location.pathname.split("/").slice(1).map(decoded);
  const { results: datasets, access: allowed } = await new Call("GET", "/v1/datasets").send();
  Object.assign(access, allowed);
  if (first !== "datasets") return { content: await { "": home, import: () => importing(null, datasets), keys }[first](datasets) };
  if (!name) return { content: home(datasets) };
  if (!Object.hasOwn(TABS, tab)) throw new Problem(404, "There is no such page.");
  const data = await new Dataset(name).load();
  const place = [datasets.map((each) => each.name), data, tab];
  try {
    return { place, content: await TABS[tab][1](data, id) };
  } catch (error) {
    return { place, content: failure(error) };
  }
}

// The panels fill in one by one, so the page is scrolled again as it grows, until they all have or the user takes over.
function restoreScroll(position, mine) {
  const stop = new AbortController();
  for (const type of ["wheel", "keydown", "pointerdown"]) addEventListener(type, () => stop.abort(), { signal: stop.signal });
  (function step() {
    if (mine !== latest || stop.signal.aborted) return stop.abort();
    scrollTo(0, position);
    if (position && page.querySelector("[aria-busy]")) requestAnimationFrame(step);
    else stop.abort();
  })();
}

async function show(isFirst) {
  const [mine, position] = [(latest = {}), history.state?.scroll ?? 0];
  // A quick page replaces the last without a flash.
  const slow = setTimeout(() => mine === latest && fill(page, loading()), 200);
  const { place = [], content, isRefused } = await built().catch((error) => ({
    isRefused: error.status === 401,
    content: error.status === 401 ? askForKey(key.get() && "That key is not valid.") : failure(error),
  }));
  clearTimeout(slow);
  if (mine !== latest) return;
  // A key that was refused is not sent again, since a server started with --open would refuse it too.
  if (isRefused) key.set(null);
  header(...place);
  fill(page, content);
  document.title = [page.querySelector("h1")?.textContent, "Likewise"].filter(Boolean).join(" · ");
  if (!isFirst) page.focus({ preventScroll: true });
  restoreScroll(position, mine);
  page.querySelector("[autofocus]")?.focus();
}

addEventListener("popstate", () => (location.hash.startsWith("#key=") ? null : show(false)));
addEventListener("scrollend", () => page.querySelector("[aria-busy], .loading") || keepScroll());
// Following the link would add a step to the history.
document.querySelector(".skip").addEventListener("click", (event) => {
  event.preventDefault();
  page.focus();
});
addEventListener("click", (event) => {
  const href = event.target.closest("a:not([target])")?.getAttribute("href");
  if (!href?.startsWith("/") || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(href);
});
// Pasting the link into a tab that shows the dashboard already loads no new page.
addEventListener("hashchange", () => signInFromLink() && show(false));
signInFromLink();
history.scrollRestoration = "manual";
header();
show(true);
resumeJobs();
