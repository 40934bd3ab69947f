// Zones, lines and ignored areas: how they look on the picture. Points are fractions of it.

import { svg } from "./dom.js";

const ARROW_PX = 22;
const TOUCH_RADIUS_PX = 20;

export const KINDS = ["ignore", "zones", "lines"];

export const cornersOf = (shape) => shape.points ?? [shape.start, shape.end];

export const withCorners = (kind, shape, points) =>
  kind === "lines" ? { ...shape, start: points[0], end: points[1] } : { ...shape, points };

export const halfway = ([ax, ay], [bx, by]) => [(ax + bx) / 2, (ay + by) / 2];

/** Where the name goes: under the shape, since whoever stands in it is above. */
export function labelPoint(points) {
  const bottom = Math.max(...points.map(([, y]) => y));
  const lowest = points.filter(([, y]) => y > bottom - 0.03).map(([x]) => x);
  return [(Math.min(...lowest) + Math.max(...lowest)) / 2, bottom];
}

/** Arrows across a line, pointing the ways that count. */
function arrows([start, end], direction) {
  const degrees = (Math.atan2(end[1] - start[1], end[0] - start[0]) * 180) / Math.PI;
  const turns = { left: [180], right: [0], both: [0, 180] }[direction];
  return turns.map((turn) => svg("path", {
    d: `M0 0V${ARROW_PX}m-5 -7l5 7l5 -7z`,
    transform: `translate(${halfway(start, end)}) rotate(${degrees + turn})`,
  }));
}

function handle([cx, cy], role, index, radius) {
  return svg("g", { "data-role": role, "data-corner": index },
    svg("circle", { class: role, cx, cy, r: radius }),
    svg("circle", { cx, cy, r: TOUCH_RADIUS_PX, fill: "transparent", stroke: "none" }));
}

/** A shape in a picture of `width` by `height` pixels; with `handles`, ready to be dragged. */
export function drawShape({ kind, points, direction, handles }, { width, height }) {
  const pixels = points.map(([x, y]) => [x * width, y * height]);
  const outline = { points: pixels.join(" ") };
  const group = svg("g", { class: kind });
  if (kind === "lines") {
    group.append(svg("polyline", outline), svg("polyline", { ...outline, class: "reach" }));
    if (pixels.length === 2) group.append(...arrows(pixels, direction));
  } else {
    group.append(svg("polygon", outline));
  }
  if (handles && kind !== "lines" && pixels.length > 2) {
    group.append(...pixels.map((point, i) => handle(halfway(point, pixels.at(i - 1)), "midpoint", i, 4)));
  }
  if (handles) group.append(...pixels.map((point, i) => handle(point, "corner", i, 7)));
  return group;
}
