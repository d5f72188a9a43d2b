// Charts are plain elements, so that they follow the theme and the width, and their labels are text.

import { h, svg } from "../dom.js";
import { compact, figure, percent, plain, signed } from "../format.js";

const share = (part) => `${(100 * part).toFixed(2)}%`;

// Each bar is { label, value, about }. The figures can also be read as a list.
export function columns(bars, summary, format = compact) {
  const most = Math.max(...bars.map(({ value }) => value), 0);
  const hasRoom = bars.length * Math.max(...bars.map(({ label }) => label.length)) <= 36;
  const shown = hasRoom ? bars : [...new Set([bars[0], bars.at(-1)])];
  return h(
    "div",
    h(
      "figure.columns",
      { role: "img", "aria-label": summary },
      h(".peak", format(most)),
      h(
        bars.length > 40 ? ".plot.dense" : ".plot",
        bars.map(({ value, about }) => h("div", { title: about }, h("span", { style: { height: share(Math.max(value, 0) / (most || 1)) } }))),
      ),
      h(hasRoom ? ".axis.each" : ".axis", shown.map(({ label }) => h("span", label))),
    ),
    h("details.figures", h("summary", "The figures"), h("ul", bars.map(({ about }) => h("li", about)))),
  );
}

// Each of `series` is a list of heights at `xs`. All charts with the same `low` and `high` can be compared.
export function lines(xs, series, [low, high], summary) {
  const [across, up] = [(x) => (100 * (x - xs[0])) / (xs.at(-1) - xs[0] || 1), (y) => 98 - (96 * (y - low)) / (high - low || 1)];
  const line = (ys, kind) => svg("polyline", { class: kind, points: ys.map((y, k) => `${across(xs[k])},${up(y)}`).join(" ") });
  return h(
    "figure.columns",
    { role: "img", "aria-label": summary },
    svg("svg", { class: "plot low", viewBox: "0 0 100 100", "aria-hidden": "true", preserveAspectRatio: "none" }, line(xs.map(() => 0), "zero"), series.map((ys, k) => line(ys, k > 0 && "second"))),
    h(".axis", h("span", plain(xs[0])), h("span", plain(xs.at(-1)))),
  );
}

// Each row is [label, value]. With values of both signs, the bars diverge from the middle.
export function bars(rows, format) {
  const values = rows.map(([, value]) => value);
  const [low, high] = [Math.min(0, ...values), Math.max(1e-12, ...values)];
  const along = (value) => share(value / (high - low));
  return h(
    ".bars",
    rows.map(([label, value]) => [
      h(".label", { title: typeof label === "string" && label }, label),
      h(".track", h(value < 0 ? "span.against" : "span", { style: { left: along(Math.min(value, 0) - low), width: along(Math.abs(value)) } })),
      h(".number", format?.(value) ?? (low < 0 ? signed : figure)(value, 2)),
    ]),
  );
}

const isBounded = (low, high) => low != null && high != null;

// Each row is [label, { value, low, high }].
export function intervals(rows, format = figure) {
  const ends = rows.flatMap(([, { value, low, high }]) => [low ?? value, high ?? value]);
  const [first, last] = [Math.min(0, ...ends), Math.max(1e-12, ...ends)];
  const at = (value) => (value - first) / (last - first);
  return h(
    ".bars.intervals",
    rows.map(([label, { value, low, high }]) => [
      h(".label", label),
      h(
        ".track",
        h("span", { style: { left: share(at(Math.min(value, 0))), width: share(Math.abs(at(value) - at(0))) } }),
        isBounded(low, high) && h("i", { style: { left: share(at(low)), width: share(at(high) - at(low)) } }),
      ),
      h(".number", format(value), isBounded(low, high) && h("small.muted", `${format(low)} to ${format(high)}`)),
    ]),
  );
}

// Points run from 0 to 1 both ways.
export function curve(points, summary, left, right) {
  const line = [[0, 0], ...points].map(([x, y]) => `${100 * x},${100 - 100 * y}`).join(" ");
  return h(
    "figure.columns",
    { role: "img", "aria-label": summary },
    h(".peak", percent(1)),
    svg(
      "svg",
      { class: "plot", viewBox: "0 0 100 100", "aria-hidden": "true", preserveAspectRatio: "none" },
      svg("polygon", { points: `${line} 100,100` }),
      svg("polyline", { points: line }),
    ),
    h(".axis", h("span", left), h("span", right)),
  );
}

// Each point is { x, y, label, href }. As many are labelled as have room, the first ones first.
export function scatter(points, xLabel, yLabel) {
  const scale = (values) => {
    const [low, high] = [Math.min(0, ...values), Math.max(1e-12, ...values)];
    return (value) => 0.03 + (0.94 * (value - low)) / (high - low);
  };
  const [across, up] = [scale(points.map(({ x }) => x)), scale(points.map(({ y }) => y))];
  const dots = points.map(({ x, y, label, href }) =>
    h(
      across(x) > 0.6 ? "a.dot.leftward" : "a.dot",
      { href, "aria-label": label, tabindex: -1, style: { left: share(across(x)), bottom: share(up(y)) } },
      h("span", label),
    ),
  );
  const plot = h(
    ".scatter",
    h("i.across", { style: { bottom: share(up(0)) } }),
    h("i.up", { style: { left: share(across(0)) } }),
    dots,
  );
  new ResizeObserver(() => {
    const taken = [];
    const boxes = dots.map((dot) => dot.firstChild.getBoundingClientRect());
    dots.forEach((dot, k) => {
      const box = boxes[k];
      const hasRoom = taken.every((other) => box.left > other.right + 14 || box.right < other.left - 14 || box.top > other.bottom + 6 || box.bottom < other.top - 6);
      if (hasRoom) taken.push(box);
      dot.classList.toggle("named", hasRoom);
      dot.tabIndex = hasRoom ? 0 : -1;
    });
  }).observe(plot);
  return h("figure", h(".peak", `↑ ${yLabel}`), plot, h(".axis", h("span"), h("span", `${xLabel} →`)));
}
