// Draws the share of good ratings over time, above the number of ratings that it rests on.

import { el, fold } from "../core/dom.js";
import { counted, day, number, percent } from "../core/format.js";

const SVG = "http://www.w3.org/2000/svg";
const total = ({ good, bad }) => good + bad;
const share = (step) => step.good / total(step);

function line(steps) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", `0 0 ${steps.length} 1`);
  svg.setAttribute("preserveAspectRatio", "none");
  const points = steps.flatMap((step, at) => (total(step) ? [[at + 0.5, 1 - share(step)]] : []));
  svg
    .appendChild(document.createElementNS(SVG, "polyline"))
    .setAttribute("points", points.join(" "));
  return svg;
}

function column(step, mark) {
  const title = total(step)
    ? `${day(step.start)}: ${percent(share(step))} good, of ${counted(total(step), "rating")}`
    : `${day(step.start)}: no ratings`;
  return el("div.column", { title }, total(step) > 0 && mark(step));
}

function sized(spec, property, part) {
  const node = el(spec);
  node.style[property] = `${100 * part}%`;
  return node;
}

function table(steps) {
  const cells = (tag, texts) =>
    el(
      "tr",
      texts.map((text) => el(tag, text)),
    );
  const line = (step) =>
    cells("td", [day(step.start), number(step.good), number(step.bad), percent(share(step))]);
  return el(
    "table",
    cells("th", ["From", "Good", "Bad", "Share good"]),
    steps.filter(total).map(line),
  );
}

/** `steps` are consecutive days or weeks, each with its `start`, and its `good` and `bad`. */
export function ratingsChart(steps) {
  const most = Math.max(...steps.map(total));
  const scale = (...labels) =>
    el(
      "div.scale",
      labels.map((label) => el("span", label)),
    );
  const dot = (step) => sized("span.dot", "bottom", share(step));
  const bars = (step) => [
    sized("span.bar.bad", "height", step.bad / most),
    sized("span.bar.good", "height", step.good / most),
  ];
  const dates = [steps[0], steps[steps.length >> 1], steps.at(-1)];
  const chart = el(
    "div.chart",
    { role: "img", "aria-label": "The share of good ratings over time. The table below has it." },
    el("small.caption", "Share rated good"),
    scale("100%", "50%", "0%"),
    el(
      "div.plot.shares",
      line(steps),
      steps.map((step) => column(step, dot)),
    ),
    el("small.caption", "Number of ratings, with the bad ones on top"),
    scale(number(most), "0"),
    el(
      "div.plot.counts",
      steps.map((step) => column(step, bars)),
    ),
    el(
      "div.dates",
      dates.map((step) => el("span", day(step.start))),
    ),
  );
  return [chart, fold("As a table", () => table(steps))];
}
