import { refresh } from "../address.js";
import { action, empty } from "./widgets.js";

export const trainButton = (data, kind) =>
  action("Train now", (report) => data.run("POST", "/train", undefined, report).then(() => refresh), kind);

// In place of what a model would show.
export function untrained(data, name) {
  const reason = data.models.find((model) => model.name === name)?.reason;
  return reason ? empty(reason) : empty(`The model ${name} is not trained yet.`, trainButton(data, "plain"));
}
