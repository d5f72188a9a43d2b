// One file on its way in: a preview with the guesses to correct, then the import and its report.

import { Problem } from "../api.js";
import { fill, h } from "../dom.js";
import { action, field } from "./forms.js";
import { runJob } from "./jobs.js";
import { findings, inFormWords, LABELS, optionsIn } from "./reports.js";
import { failure, loading, Panel, select, table } from "./widgets.js";

const ROLES = {
  ratings: ["user", "item", "value", "time", "title", "type"],
  events: ["user", "item", "type", "value", "time", "order", "price", "title", "list_id", "event_id"],
  items: ["id"],
  users: ["id"],
};
const CHOICES = {
  header: [["true", "the first row"], ["false", "none"]],
  date_order: [["dmy", "day first (dmy)"], ["mdy", "month first (mdy)"]],
  decimal: ["point", "comma"],
  layout: [
    ["long", "a row for each rating"], ["user-rows", "a matrix, users down"], ["item-rows", "a matrix, items down"],
    ["baskets", "a row for each order"], ["item-blocks", "blocks under items"], ["user-blocks", "blocks under users"],
    ["properties", "a row for each property"],
  ],
  known_export: [["false", "read it as any other file"]],
  strict: [["true", "refuse the whole file"]],
  force: [["true", "allow it"]],
};
const TYPED = ["user", "delimiter", "encoding", "missing", "range"];
const PREVIEW_BYTES = 1 << 20;

function likelyKind(filename) {
  const hints = { ratings: /rating|review|u\.data/i, events: /event|order|purchase|retail|sale|click|view|play/i, items: /items|products|movies|films|books|catalog|feed|u\.item/i, users: /users|customers|u\.user/i };
  return Object.keys(hints).find((kind) => hints[kind].test(filename)) ?? "ratings";
}

// A browser refuses to read a file that has changed since it was chosen.
const firstBytes = (file) =>
  file.slice(0, PREVIEW_BYTES).arrayBuffer().catch(() => {
    throw new Problem(422, `${file.name} has been changed or moved since you chose it. Choose it again.`);
  });

// Of a large text file, whole lines from its start.
async function beginning(file) {
  const bytes = new Uint8Array(await firstBytes(file));
  if (file.size <= PREVIEW_BYTES || !/\.(csv|tsv|txt|dat|data|jsonl)$/i.test(file.name)) return file;
  const isWide = bytes.subarray(0, 100).includes(0);
  return isWide ? file : file.slice(0, bytes.lastIndexOf(10) + 1 || file.size);
}

// `target` gives the dataset, and `onImported` is told of it afterwards.
export function upload(file, target, onImported) {
  let options = { kind: likelyKind(file.name), filename: file.name };
  let latest;
  const set = (option) => (value) => {
    options[option] = value;
    preview();
  };
  const typed = (option, placeholder) => field(LABELS[option], h("input", { placeholder, onchange: (event) => set(option)(event.target.value.trim()) }));
  const kind = select(Object.keys(ROLES), options.kind, (value) => {
    options = Object.fromEntries(Object.entries(options).filter(([option]) => !option.endsWith("_column")));
    set("kind")(value);
  });
  const eventType = typed("event_type", "such as purchase or view");
  const mode = field(LABELS.mode, select([["", "stay"], ["snapshot", "are withdrawn"]], "", set("mode")));
  const [sheet, shown] = [h("div", { hidden: true }), h(".stack", loading())];
  const asked = () => ({ ...options, event_type: eventType.hidden ? null : options.event_type, mode: mode.hidden ? null : options.mode });
  const reworded = (error) => Object.assign(error, { message: inFormWords(error.message) });

  async function preview() {
    if (!shown.parentNode?.contains(importButton)) return;
    const mine = (latest = {});
    [eventType.hidden, mode.hidden] = [options.kind !== "events", options.kind !== "items"];
    shown.setAttribute("aria-busy", "true");
    let reply, part, fault;
    try {
      part = await beginning(file);
      // The start of a catalog is no snapshot of it.
      reply = await target().call("POST", "/imports/preview", { ...asked(), ...(part !== file && { mode: null }) }).upload(part);
    } catch (error) {
      fault = error;
    }
    if (mine !== latest) return;
    const focused = [...shown.querySelectorAll("select")].indexOf(document.activeElement);
    const problem = fault?.message ?? reply.problem ?? "";
    if (optionsIn(problem).some((option) => option in CHOICES || TYPED.includes(option))) more.open = true;
    importButton.hidden = Boolean(problem);
    fill(shown, fault ? failure(reworded(fault), preview) : drawn(reply, part !== file)).removeAttribute("aria-busy");
    shown.querySelectorAll("select")[focused]?.focus();
  }

  function drawn({ columns, rows, result, problem, sheets = [] }, isPart) {
    if (sheets.length > 1 && sheet.hidden) fill(sheet, field(LABELS.sheet, select([["", "choose…"], ...sheets], result?.understood.sheet ?? "", set("sheet")))).hidden = false;
    const guessed = { ...result?.understood.columns };
    if (guessed.line_total) guessed.price = `${guessed.line_total} ÷ quantity`;
    const label = (role) => LABELS[`${role}_column`];
    const menus = ROLES[options.kind].map((role) => {
      const option = `${role}_column`;
      const first = options[option] ? "guess again" : guessed[role] ? `${guessed[role]} (guessed)` : result ? "none found" : "choose…";
      const named = columns.map((column, k) => [columns.indexOf(column) === k && /\D/.test(column) && column !== "none" ? column : k + 1, column]);
      const declined = ["item", "id"].includes(role) ? [] : [["none", "no column"]];
      return field(label(role), select([["", first], ...declined, ...named], options[option] ?? "", set(option)));
    });
    const headings = columns.slice(0, 40).map((column, k) => {
      const role = ROLES[options.kind].find((each) => guessed[each] === column);
      return ` ${column || k + 1}${role ? ` → ${label(role)}` : ""}`;
    });
    return [
      columns.length > 0 && [h(".fields", menus), table(headings, rows.map((row) => row.slice(0, 40).map((cell) => h("span.cell", cell))), { grid: true })],
      problem ? failure(new Problem(422, inFormWords(problem))) : findings(result, isPart ? "can be stored from the start of the file" : "can be stored"),
    ];
  }

  async function store() {
    const data = target();
    await firstBytes(file);
    const start = (onProgress) => data.call("POST", "/imports", asked()).upload(file, onProgress);
    const result = await runJob(data, `Importing ${file.name}`, "import", start).catch((error) => Promise.reject(reworded(error)));
    onImported(data);
    importButton.remove();
    fill(element, new Panel(`Imported ${file.name}`).show(findings(result, "stored"), h(".row", h("a.button.primary", { href: data.page }, `Open ${data.name}`))));
  }

  const more = h(
    "details",
    h("summary", "How to read the file"),
    h(".fields", Object.entries(CHOICES).map(([option, choices]) => field(LABELS[option], select([["", "as usual"], ...choices], "", set(option)))), TYPED.map((option) => typed(option))),
  );
  const importButton = action("Import", store);
  const element = h("div", new Panel(file.name, "Nothing is stored until you import it.").show(h(".fields", field("The file holds", kind), eventType, mode, sheet), shown, more, importButton));
  preview();
  return { element, preview };
}
