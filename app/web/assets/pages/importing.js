import { go } from "../address.js";
import { Dataset, Problem } from "../api.js";
import { fill, h } from "../dom.js";
import { count, counted, day } from "../format.js";
import { action, failure, field, heading, loading, Panel, select, table } from "../parts/widgets.js";

const ROLES = {
  ratings: { user: "User", item: "Item", value: "Rating", time: "Time" },
  events: { user: "User", item: "Item", type: "Type of event", value: "Quantity", time: "Time", order: "Order", price: "Unit price" },
  items: { id: "Id" },
  users: { id: "Id" },
};
const CHOICES = {
  header: [["true", "the first row"], ["false", "none"]],
  date_order: [["dmy", "day first"], ["mdy", "month first"]],
  decimal: ["point", "comma"],
  layout: [
    ["long", "a row for each rating"], ["user-rows", "a matrix, users down"], ["item-rows", "a matrix, items down"],
    ["baskets", "a row for each order"], ["item-blocks", "blocks under items"], ["user-blocks", "blocks under users"],
    ["properties", "a row for each property"],
  ],
};
const TYPED = ["user", "event_type", "delimiter", "encoding", "missing", "sheet", "range"];
const PREVIEW_BYTES = 1 << 20;
// A file that was dropped on another page.
let dropped;

export function importDropped(file) {
  dropped = file;
  go("/import");
}

export function dropZone(onFile) {
  const input = h("input", { type: "file", onchange: () => input.files[0] && onFile(input.files[0]) });
  const over = (isOver) => (event) => {
    event.preventDefault();
    zone.classList.toggle("over", isOver);
    if (event.type === "drop" && event.dataTransfer.files[0]) onFile(event.dataTransfer.files[0]);
  };
  const zone = h(
    "label.drop",
    { ondragover: over(true), ondragleave: over(false), ondrop: over(false) },
    input,
    h("strong", "Drop a file here, or choose one"),
    h("span.muted", "Ratings, events, items or users, as CSV, Excel, JSON or Parquet"),
  );
  return zone;
}

function likelyKind(filename) {
  const hints = { ratings: /rating|review|u\.data/i, events: /event|order|purchase|retail|sale|click|view|play/i, items: /items|products|movies|films|books|catalog|feed|u\.item/i, users: /users|customers|u\.user/i };
  return Object.keys(hints).find((kind) => hints[kind].test(filename)) ?? "ratings";
}

// Of a large text file, whole lines from its start.
async function beginning(file) {
  if (file.size <= PREVIEW_BYTES || !/\.(csv|tsv|txt|dat|data|jsonl)$/i.test(file.name)) return file;
  const bytes = new Uint8Array(await file.slice(0, PREVIEW_BYTES).arrayBuffer());
  const isWide = bytes.subarray(0, 100).includes(0);
  return isWide ? file : file.slice(0, bytes.lastIndexOf(10) + 1 || file.size);
}

function findings(result, verb) {
  const { scale, dates, types } = result.understood;
  const said = [`${counted(result.stored, "row")} ${verb}`];
  for (const name of ["replaced", "merged", "rejected"]) if (result[name]) said.push(`${count(result[name])} ${name}`);
  if (scale) said.push(`ratings from ${scale[0]} to ${scale[1]}`);
  if (dates) said.push(`${day(dates[0])} to ${day(dates[1])}`);
  return [
    h("p.verdict", said.join(" · ")),
    !Array.isArray(types) && h(".row", Object.entries(types).map(([name, type]) => h("span.chip", `${name}: ${type}`))),
    result.warnings.map((warning) => h("p.warning", warning)),
    result.rejections.length > 0 && h("details", h("summary", "Rejected rows"), h("ul", result.rejections.map((line) => h("li", line)))),
  ];
}

function steps(file, existing, datasets) {
  const stem = file.name.split(".")[0].replace(/[^\w-]+/g, "-").replace(/^[-_]+/, "").slice(0, 64);
  const suggested = stem.length > 1 && !Object.hasOwn(ROLES, stem) ? stem : "my-data";
  const name = h("input", { value: existing?.name ?? suggested, readonly: Boolean(existing), list: "datasets", onchange: preview });
  const known = h("datalist", { id: "datasets" }, datasets.map((each) => h("option", { value: each.name })));
  const fate = h("span");
  let options = { kind: likelyKind(file.name), filename: file.name };
  const target = () => new Dataset(name.value.trim() || suggested);
  const set = (option) => (value) => {
    options[option] = value;
    preview();
  };
  const kind = select(Object.keys(ROLES), options.kind, (value) => {
    options = Object.fromEntries(Object.entries(options).filter(([option]) => !option.endsWith("_column")));
    set("kind")(value);
  });
  const shown = h(".stack", loading());
  let latest;

  async function preview() {
    const [mine, part] = [(latest = {}), await beginning(file)];
    const exists = existing || datasets.some((each) => each.name === target().name);
    fill(fate, exists ? "It exists, and the file is added to it." : "A new one.");
    shown.setAttribute("aria-busy", "true");
    const content = await target()
      .call("POST", "/imports/preview", options)
      .upload(part)
      .then((reply) => drawn(reply, part !== file))
      .catch((error) => failure(error, preview));
    if (mine !== latest) return;
    const focused = [...shown.querySelectorAll("select")].indexOf(document.activeElement);
    fill(shown, content).removeAttribute("aria-busy");
    shown.querySelectorAll("select")[focused]?.focus();
  }

  function drawn({ columns, rows, result, problem }, isPart) {
    // A refusal names the option that settles it.
    if ([...Object.keys(CHOICES), ...TYPED].some((option) => problem?.includes(option))) more.open = true;
    importButton.hidden = Boolean(problem);
    const guessed = { ...result?.understood.columns };
    if (guessed.line_total) guessed.price = `${guessed.line_total} ÷ quantity`;
    const roles = Object.entries(ROLES[options.kind]);
    const menus = roles.map(([role, label]) => {
      const option = `${role}_column`;
      const first = options[option] ? "guess again" : guessed[role] ? `${guessed[role]} (guessed)` : result ? "none" : "choose…";
      const named = columns.map((column, k) => [columns.indexOf(column) === k && /\D/.test(column) ? column : k + 1, column]);
      const declined = role === "price" && (guessed.price || options[option]) ? [["none", "none"]] : [];
      return field(label, select([["", first], ...declined, ...named], options[option] ?? "", set(option)));
    });
    const labelled = (column) => roles.find(([role]) => guessed[role] === column)?.[1];
    return [
      columns.length > 0 && [h(".fields", menus), table(columns.slice(0, 40).map((column) => (labelled(column) ? ` ${column} → ${labelled(column)}` : ` ${column}`)), rows.map((row) => row.slice(0, 40).map((cell) => h("span.cell", cell))))],
      problem ? failure(new Problem(422, problem)) : findings(result, isPart ? "can be stored from the start of the file" : "can be stored"),
    ];
  }

  async function store(report) {
    const data = target();
    const job = await data.call("POST", "/imports", options).upload(file, (share) => report(share / 4, "Uploading"));
    const result = await data.finished(job, (share) => report((1 + 3 * share) / 4, "Importing"));
    const next = h(".row", h("a.button.primary", { href: data.page }, `Open ${data.name}`), h("a.button", { href: `${data.page}/import` }, "Import another file"));
    fill(whole, new Panel(`Imported ${file.name}`).show(findings(result, "stored"), next));
  }

  const more = h(
    "details",
    h("summary", "How to read the file"),
    h(
      ".fields",
      Object.entries(CHOICES).map(([option, choices]) => field(option, select([["", "work it out"], ...choices], "", set(option)))),
      TYPED.map((option) => field(option, h("input", { onchange: (event) => set(option)(event.target.value) }))),
    ),
  );
  const importButton = action("Import", store);
  const whole = h(".stack", new Panel(file.name, "Nothing is stored until you import it.").show(h(".fields", field("Dataset", name, fate), known, field("The file holds", kind)), shown, more, importButton));
  preview();
  return whole;
}

export function importing(data, datasets = []) {
  const chosen = h(".stack", dropped && steps(dropped, data, datasets));
  dropped = null;
  return [heading("Import a file"), dropZone((file) => fill(chosen, steps(file, data, datasets))), chosen];
}
