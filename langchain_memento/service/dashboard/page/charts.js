// Both charts plot mean reward, from 0 to 1, against something else.

const CHART = { width: 260, height: 170, left: 36, right: 12, top: 10, bottom: 36 };

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...present(children));
  return node;
}

function chart(points, { most, tick, label, diagonal }) {
  const { width, height, left, right, top, bottom } = CHART;
  const x = (value) => left + (value / most) * (width - left - right);
  const y = (value) => top + (1 - value) * (height - top - bottom);
  const text = (at, anchor, words) =>
    shape("text", { x: at[0], y: at[1], "text-anchor": anchor }, words);
  const line = (kind, from, to) =>
    shape("line", { class: kind, x1: x(from[0]), y1: y(from[1]), x2: x(to[0]), y2: y(to[1]) });
  const axes = [0, 0.5, 1].map((share) => [
    line("grid", [0, share], [most, share]),
    text([left - 6, y(share) + 4], "end", percent(share)),
    text([x(share * most), y(0) + 15], share === 1 ? "end" : "middle", tick(share * most)),
  ]);
  const dots = points.map((point) => {
    const told = `${percent(point.reward)} good, of ${counted(point.count, "answer")}`;
    return shape("circle", { cx: x(point.x), cy: y(point.reward), r: 3 }, shape("title", {}, told));
  });
  return shape(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label },
    axes,
    diagonal && line("ideal", [0, 0], [1, 1]),
    shape("polyline", { points: points.map((p) => `${x(p.x)},${y(p.reward)}`).join(" ") }),
    dots,
    text([width / 2, height - 3], "middle", label),
  );
}

function learningCurve(points) {
  if (!points.length) return quiet("Rate some recorded answers to see whether they improve.");
  const tick = (count) => number(Math.round(count));
  return chart(points, { most: points.at(-1).x, tick, label: "Share good, by answers so far" });
}

function reliabilityDiagram(points) {
  if (!points.length) {
    return quiet("Needs rated answers that were recorded with a context that held a case.");
  }
  const label = "Share good, by stated confidence";
  return chart(points, { most: 1, tick: percent, label, diagonal: true });
}
