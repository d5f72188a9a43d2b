import { go } from "../address.js";
import { Dataset, path, Problem } from "../api.js";
import { fill, h } from "../dom.js";
import { counted, listed, moment } from "../format.js";
import { action, clearFaults, field, lacking, nameIn, showFault } from "../parts/forms.js";
import { findings } from "../parts/reports.js";
import { upload } from "../parts/upload.js";
import { badge, empty, heading, notify, Panel } from "../parts/widgets.js";

// Files that were dropped on another page.
let dropped = [];

export function importDropped(files) {
  dropped = files;
  go("/import");
}

export function dropZone(onFiles) {
  const onchange = () => {
    onFiles([...input.files]);
    // Otherwise choosing the same file again, once it is corrected, would be no change.
    input.value = "";
  };
  const input = h("input", { type: "file", multiple: true, onchange });
  const over = (isOver) => (event) => {
    event.preventDefault();
    zone.classList.toggle("over", isOver);
    if (event.type === "drop" && event.dataTransfer.files.length) onFiles([...event.dataTransfer.files]);
  };
  const zone = h(
    "label.drop",
    { ondragover: over(true), ondragleave: over(false), ondrop: over(false) },
    input,
    h("strong", "Drop files here, or choose them"),
    h("span.muted", "Ratings, events, items or users, as CSV, Excel, JSON or Parquet"),
  );
  return lacking("write", "Importing") || zone;
}

function pastImports(data) {
  const panel = new Panel("Past imports", "Undoing one brings back what it replaced, and keeps what was written since.");
  const entry = ({ id, status, created_at: time, reports }) => {
    const names = listed(reports.map(({ filename }) => filename));
    const undo = async () => {
      await data.call("DELETE", path`/imports/${id}`).send();
      notify(`Undid the import of ${names}`);
      await panel.reload();
    };
    const summary = `${names}: ${counted(reports.reduce((sum, { stored }) => sum + stored, 0), "row")}, ${moment(time)}`;
    return h(
      "li",
      h("details", h("summary", summary), h(".stack", reports.map((report) => findings(report, `of ${report.kind} stored`)))),
      status === "undone" ? badge(status) : action("Undo", undo, { kind: "small", needs: "write", about: `Undo ${names}`, question: `Undo the import of ${names}?` }),
    );
  };
  return panel.watch(data.ask("/imports"), ({ results }) => (results.length ? h("ul.ranking", results.map(entry)) : empty("No recent import is left to undo.")));
}

// The dataset that this tab last imported into, or else a name from the file's.
function suggestion(file, names) {
  const stem = file.name.split(".")[0].replace(/[^\w-]+/g, "-").replace(/^[-_]+/, "").slice(0, 64);
  const last = sessionStorage.getItem("imported into");
  return names.includes(last) ? last : stem.length > 1 && !["ratings", "events", "items", "users"].includes(stem) ? stem : "my-data";
}

// All the files on the page go into one dataset.
export function importing(data, datasets = []) {
  const [names, uploads, shown, fate] = [datasets.map(({ name }) => name), new Map(), h(".stack"), h("span")];
  const name = h("input", { list: "datasets", onchange: () => uploads.forEach((each) => each.preview()) });
  const choice = h(".panel", { hidden: true }, h(".fields", field("Dataset", name, fate)), h("datalist", { id: "datasets" }, names.map((value) => h("option", { value }))));

  function target() {
    if (data) return data;
    clearFaults(choice);
    try {
      fill(fate, names.includes(nameIn(name)) ? "It exists, and the files are added to it." : "A new one.");
      return new Dataset(nameIn(name));
    } catch (error) {
      showFault(choice, error).focus();
      throw new Problem(422, "Correct the dataset's name above.");
    }
  }

  function imported(into) {
    names.push(into.name);
    sessionStorage.setItem("imported into", into.name);
  }

  function add(files) {
    for (const file of files) {
      name.value ||= suggestion(file, names);
      choice.hidden = Boolean(data);
      uploads.get(file.name)?.element.remove();
      uploads.set(file.name, upload(file, target, imported));
      shown.append(uploads.get(file.name).element);
    }
  }
  add(dropped.splice(0));
  return [heading("Import files"), dropZone(add), choice, shown, data && pastImports(data)];
}
