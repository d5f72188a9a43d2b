// The jobs that this tab has started. They are shown above every page, and followed through a reload.
// When one ends, the window gets the event "jobend".

import { Dataset, path, pause, Problem } from "../api.js";
import { fill, h } from "../dom.js";
import { listed } from "../format.js";
import { action } from "./forms.js";
import { empty, notify } from "./widgets.js";

const stored = () => JSON.parse(sessionStorage.getItem("jobs") ?? "[]");
const store = (jobs) => sessionStorage.setItem("jobs", JSON.stringify(jobs));

async function ended(data, job, bar) {
  for (let wait = 100; job.status === "running"; wait = Math.min(wait * 1.5, 700)) {
    if (job.progress) bar.value = job.progress;
    await pause(wait);
    // A server that is busy or restarting has not lost the job.
    job = await data.ask(path`/jobs/${job.id}`).send().catch((error) => ([0, 429, 502, 503].includes(error.status) ? job : Promise.reject(error)));
  }
  if (job.status === "failed") throw new Problem(job.error.status, job.error.detail);
  return job.result;
}

// Returns the job's result. `start` makes the job, and may report an upload's progress. `tab` is where the result is shown.
export async function runJob(data, label, tab, start, isResumed = false) {
  const [bar, origin] = [h("progress", { "aria-label": label }), document.querySelector("main h1")];
  const link = h("a", { href: `${data.page}/${tab}` }, `${label} in ${data.name}`);
  const row = h(".job", link, bar);
  document.getElementById("jobs").append(row);
  // The page that started it tells of its end. If that page is gone, the row stays and does.
  const end = (text) =>
    origin?.isConnected && !isResumed ? row.remove() : fill(row, link, h("span", { role: "status" }, text), h("button.quiet.small", { onclick: () => row.remove() }, "Dismiss"));
  let job;
  try {
    job = await start((share) => (bar.value = share));
    bar.removeAttribute("value");
    if (!isResumed) store([...stored(), { dataset: data.name, label, tab, id: job.id }]);
    const result = await ended(data, job, bar);
    end("Done.");
    return result;
  } catch (error) {
    end(`Failed: ${error.message}`);
    throw error;
  } finally {
    store(stored().filter(({ id }) => id !== job?.id));
    dispatchEvent(new Event("jobend"));
  }
}

export function resumeJobs() {
  // A failure is shown in the job's row.
  for (const { dataset, label, tab, id } of stored()) runJob(new Dataset(dataset), label, tab, () => ({ id, status: "running" }), true).catch(() => {});
}

export const train = (data) => runJob(data, "Training", "models", () => data.call("POST", "/train").send());

export function trainButton(data) {
  const work = async () => {
    const { trained, skipped } = await train(data);
    const passedOver = Object.keys(skipped);
    notify(`${trained.length ? `Trained ${listed(trained)}.` : "Nothing needed training."}${passedOver.length ? ` The table says why ${listed(passedOver)} cannot be trained.` : ""}`);
  };
  return action("Train now", work, { kind: "plain", needs: "admin" });
}

// In place of what a model would show.
export function untrained(data, name) {
  const reason = data.models.find((model) => model.name === name)?.reason;
  return empty(reason ?? `The model ${name} is not trained yet.`, h("a.button", { href: `${data.page}/models` }, "See the models"));
}
