// What a blend has learned: a curve for each signal, and how it did on rows that it had not seen.

import { h } from "../dom.js";
import { count, figure, plain } from "../format.js";
import { intervals, lines } from "./charts.js";
import { Panel } from "./widgets.js";

const isEstimate = (value) => typeof value?.value === "number";
const NAMES = { ndcg: "nDCG@10, where higher is better", rmse: "Rating error, where lower is better" };

function heldOut(figures) {
  return Object.entries(figures).map(([name, each]) => {
    if (typeof each === "number") return h("p.muted", `${name.replaceAll("_", " ")}: ${count(each)}`);
    const rows = isEstimate(each) ? [[name, each]] : Object.entries(each ?? {}).filter(([, estimate]) => isEstimate(estimate));
    return rows.length > 0 && [h("h3", NAMES[name] ?? name.replaceAll("_", " ")), intervals(rows)];
  });
}

function curves({ curves: signals, history_length: length }) {
  const heights = (signal) => [...signal.new, ...(signal.repeat ?? [])];
  const range = (values) => [Math.min(0, ...values), Math.max(0, ...values)];
  const span = (signal) => Math.max(...heights(signal)) - Math.min(...heights(signal));
  const common = range(Object.values(signals).flatMap(heights));
  const chart = ([name, signal]) =>
    h(
      "div",
      h("h3", name),
      h("small.muted", `moves a score by up to ${figure(span(signal), 2)}`),
      lines(signal.at, [signal.new, signal.repeat].filter(Boolean), common, `${name} adds ${signal.at.map((x, k) => `${plain(signal.new[k])} at ${plain(x)}`).join(", ")}`),
    );
  const hasRepeats = Object.values(signals).some(({ repeat }) => repeat);
  return [
    h("p.muted", `Each curve is what a signal's value adds to the score, for a history of ${length} items. All have one scale, and the tallest is first, though a signal may seldom reach the ends of its curve.`, hasRepeats && " A dashed curve is for items that the user has had before."),
    h(".grid.cards", Object.entries(signals).sort(([, a], [, b]) => span(b) - span(a)).map(chart)),
  ];
}

export function learned({ weights, held_out: figures, tuning }) {
  return weights?.curves && [
    figures && new Panel("On held-out rows", "Beside its untuned start and the baselines. The lines are 95% intervals.").show(heldOut(figures)),
    new Panel("What it learned", tuning?.fixed_because && `Nothing, and these are its fixed curves: ${tuning.fixed_because}.`).show(curves(weights)),
  ];
}
