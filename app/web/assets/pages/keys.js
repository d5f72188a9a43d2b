import { go, refresh } from "../address.js";
import { access, Call, key, may, path, Problem, SCOPES } from "../api.js";
import { fill, h } from "../dom.js";
import { day } from "../format.js";
import { action, checkbox, checked, field, form } from "../parts/forms.js";
import { copyButton, empty, heading, Panel, select, table } from "../parts/widgets.js";

export function askForKey(complaint) {
  const input = h("input", { type: "password", autocomplete: "current-password", autofocus: true });
  const enter = () => {
    if (!key.isWellFormed(input.value)) throw new Problem(422, "Paste the key, which has only ASCII characters.", input);
    key.set(input.value.trim());
    refresh();
  };
  return h(
    "section.panel.narrow",
    form(
      h("h1", "Sign in"),
      h("p", "Open the dashboard link that the server printed when it started, or paste a key here."),
      h("p.muted", "On the server, ", h("code", "likewise keys show"), " prints the admin key. With Compose, run ", h("code", "docker compose exec likewise likewise keys show"), "."),
      complaint && h("p.failure", { role: "alert" }, complaint),
      field("Key", input, "It is kept until this tab is closed."),
      action("Continue", enter),
    ),
  );
}

function creation(datasets, onMade) {
  const [name, scope, made] = [h("input", { name: "name" }), select(SCOPES), h(".stack")];
  const reach = h("fieldset.row", h("legend", "Only these datasets. With none ticked, it reaches all."), datasets.map((each) => checkbox(each.name)));
  async function create() {
    if (!name.value.trim()) throw new Problem(422, "Say what the key is for, so that you can tell later which to revoke.", name);
    const reply = await new Call("POST", "/v1/keys", {}, { name: name.value.trim(), scope: scope.value, datasets: checked(reach).length ? checked(reach) : null }).send();
    // The empty name keeps a second Enter from making a second key. Each secret stays until the page is left.
    name.value = "";
    made.prepend(h(".warning", h("p", `Copy the key for ${reply.name} now. It is not shown again.`), h(".row", h("code", reply.key), copyButton("Copy", () => reply.key, "Copy the key"))));
    onMade();
  }
  return new Panel("A new key", "Give each program its own, with no more scope than it needs.").show(
    form(h(".fields", field("What it is for", name), field("Scope", scope)), datasets.length > 0 && reach, action("Create", create), made),
  );
}

export function keys(datasets) {
  const forget = () => {
    key.set(null);
    go("/");
  };
  const title = heading("Keys", `Yours has the scope ${access.scope}, on ${access.datasets?.join(", ") ?? "all datasets"}.`, key.get() && h("button", { onclick: forget }, "Forget my key"));
  if (!may("admin") || access.datasets) return [title, h("p.muted", "Managing keys takes an admin key for all datasets.")];
  const panel = new Panel("Stored keys");
  const revoke = ({ id, name }) =>
    action("Revoke", () => new Call("DELETE", path`/v1/keys/${id}`).send().then(() => panel.reload()), { kind: "quiet", question: `Revoke the key ${name ?? id}?` });
  const row = (each) => [each.name ?? each.id, each.scope, each.datasets?.join(", ") ?? "all", day(each.created_at), revoke(each)];
  panel.load(new Call("GET", "/v1/keys"), ({ results }) => (results.length ? table(["key", "scope", "datasets", "made", "#"], results.map(row)) : empty("No key is stored.")));
  return [title, panel.element, creation(datasets, () => panel.reload())];
}
