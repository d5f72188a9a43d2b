// A score or a predicted rating, opened into the terms that add up to it.

import { h } from "../dom.js";
import { figure, plain, signed } from "../format.js";
import { reasonName, titleOf } from "./names.js";
import { table } from "./widgets.js";

export function arithmetic(data, result) {
  const isRating = result.rating != null;
  const first = result.reasons.filter(({ kind }) => kind === "baseline");
  const last = result.reasons.filter(({ kind }) => kind === "rest");
  const terms = [...first, ...result.reasons.filter((reason) => !first.includes(reason) && !last.includes(reason)), ...last];
  const details = [
    ["#similarity", "similarity", figure],
    ["#weight", "weight", figure],
    ["#rating", "rating", plain],
    ["#deviation", "deviation", (value) => signed(value, 2)],
  ].filter(([, name]) => terms.some((term) => name in term));
  const rows = terms.map((term) => [
    reasonName(data, term),
    ...details.map(([, name, format]) => (name in term ? format(term[name]) : "")),
    signed(term.contribution),
  ]);
  const total = figure(isRating ? result.rating : result.score);
  return [
    h("p.verdict", h("strong", figure(isRating ? result.rating : result.score, 2)), ` is the ${isRating ? "predicted rating" : "score"} of ${titleOf(result)}`),
    result.source === "baseline" && h("p.muted", "The model has no evidence here, so this is the estimate from averages."),
    table(["term", ...details.map(([label]) => label), "#adds"], [...rows, [h("strong", "Total"), ...details.map(() => ""), h("strong", total)]], { grid: true }),
    last.length > 0 && isRating && h("p.muted", "The rest is the smaller terms, and whatever keeps the rating within its scale."),
    details.length > 1 && h("p.muted", "Each neighbor adds its weight times its deviation. The weight is its share of all similarities, and the deviation is how far its rating is from the usual."),
  ];
}
