import { go, refresh } from "../address.js";
import { Call, key, path, Problem } from "../api.js";
import { fill, h } from "../dom.js";
import { day } from "../format.js";
import { action, copyButton, empty, field, form, heading, Panel, select, table } from "../parts/widgets.js";

const SCOPES = ["read", "write", "admin"];

export function askForKey(complaint) {
  const input = h("input", { type: "password", autocomplete: "current-password", autofocus: true });
  const enter = () => {
    if (!key.isWellFormed(input.value)) throw new Problem(422, "Paste the key, which has only ASCII characters.");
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

export function keys() {
  const panel = new Panel("Stored keys");
  const revoke = ({ id }) =>
    action("Revoke", async () => confirm(`Revoke the key ${id}?`) && load(await new Call("DELETE", path`/v1/keys/${id}`).send()), "quiet");
  const row = (each) => [each.name ?? each.id, each.scope, each.datasets?.join(", ") ?? "all", day(each.created_at), revoke(each)];
  const load = () =>
    panel.load(new Call("GET", "/v1/keys"), ({ results }) =>
      results.length ? table(["key", "scope", "datasets", "made", "#"], results.map(row)) : empty("No key is stored."),
    );

  const [name, datasets, made] = [h("input"), h("input", { placeholder: "all" }), h(".stack")];
  const scope = select(SCOPES);
  async function create() {
    const body = { name: name.value.trim() || null, scope: scope.value, datasets: datasets.value.trim() || null };
    const reply = await new Call("POST", "/v1/keys", {}, body).send();
    fill(made, h("p.warning", "Copy this key now. It is not shown again."), h(".row", h("code", reply.key), copyButton("Copy", () => reply.key, "Copy the key")));
    load();
  }
  const forget = () => {
    key.set(null);
    go("/");
  };
  const forgetting = h("button", { onclick: forget, hidden: !key.get() }, "Forget my key");
  return [
    heading("Keys", null, forgetting),
    load(),
    new Panel("A new key", "Give each program its own, with no more scope than it needs.").show(
      form(h(".fields", field("What it is for", name), field("Scope", scope), field("Datasets", datasets)), action("Create", create), made),
    ),
  ];
}
