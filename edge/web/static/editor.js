// Drawing and changing zones, lines and ignored areas, with a finger or a mouse.

import { camera } from "./api.js";
import { byId, html, label, notify } from "./dom.js";
import { KINDS, cornersOf, drawShape, labelPoint, withCorners } from "./shapes.js";

const DRAG_PX = 8;
const NOUNS = { zones: "Zone", lines: "Line", ignore: "Ignored" };
const DIRECTIONS = { both: "Both ways", left: "One way", right: "The other" };
const HINTS = {
  zones: "Tap each corner, or drag a rectangle. Feet count as inside, so draw on the ground.",
  lines: "Tap both ends, or drag from one to the other.",
  ignore: "Tap each corner, or drag a rectangle. Nothing in it alerts; clips still show it.",
};

const surface = byId("shapes");
let draft = null; // a new shape: { kind, points }
let selected = null; // { kind, index }
let drag = null; // { from, reshape(to), points }
let listed = "";

const isSelected = (kind, index) => selected?.kind === kind && selected.index === index;
const clamp = (value, low = 0, high = 1) => Math.round(Math.min(high, Math.max(low, value)) * 1e4) / 1e4;
const complete = ({ kind, points }) => points.length >= (kind === "lines" ? 2 : 3);

function pointOf(event) {
  const box = surface.getBoundingClientRect();
  return [clamp((event.clientX - box.left) / box.width), clamp((event.clientY - box.top) / box.height)];
}

function pixelsApart([ax, ay], [bx, by]) {
  const { width, height } = surface.getBoundingClientRect();
  return Math.hypot((ax - bx) * width, (ay - by) * height);
}

function update(kind, index, fields) {
  camera.save({ [kind]: camera.settings[kind].map((shape, i) => (i === index ? { ...shape, ...fields } : shape)) });
}

function remove(kind, index) {
  const shape = camera.settings[kind][index];
  selected = null;
  camera.save({ [kind]: camera.settings[kind].filter((other) => other !== shape) });
  notify(`Deleted ${shape.name}`, () => camera.save({ [kind]: [...camera.settings[kind], shape] }));
}

function select(choice) {
  selected = choice;
  render();
}

function renderPicture() {
  const size = surface.getBoundingClientRect();
  const occupancy = new Map(Object.entries(camera.status?.zones ?? {}));
  const groups = [];
  const labels = [];
  for (const kind of KINDS) {
    camera.settings[kind].forEach((shape, index) => {
      const handles = isSelected(kind, index);
      const points = (handles && drag?.points) || cornersOf(shape);
      const inside = kind === "zones" && occupancy.get(shape.name);
      const group = drawShape({ ...shape, kind, points, handles }, size);
      Object.assign(group.dataset, { kind, index });
      group.classList.toggle("selected", handles);
      group.classList.toggle("occupied", Boolean(inside));
      groups.push(group);
      labels.push(label(inside ? `${shape.name} · ${inside}` : shape.name, kind, labelPoint(points)));
    });
  }
  groups.sort((a, b) => a.classList.contains("selected") - b.classList.contains("selected"));
  if (draft) groups.push(drawShape({ ...draft, points: drag?.points ?? draft.points, direction: "both", handles: true }, size));
  surface.replaceChildren(...groups);
  byId("shape-labels").replaceChildren(...labels);
}

function row(kind, shape, index) {
  const options = Object.entries(DIRECTIONS).map(([value, text]) => new Option(text, value, false, value === shape.direction));
  const edit = (field) => ({ target }) => update(kind, index, { [field]: target.value.trim() || shape[field] });
  return html("li", { class: kind, "data-kind": kind, "data-index": index, focusin: () => draft || select({ kind, index }) },
    html("input", { value: shape.name, maxlength: 64, "aria-label": "Name", change: edit("name") }),
    kind === "lines" && html("select", { "aria-label": "Direction", change: edit("direction") }, ...options),
    html("button", { "aria-label": `Delete ${shape.name}`, click: () => remove(kind, index) }, "×"));
}

function render() {
  const list = byId("shape-list");
  const contents = JSON.stringify(KINDS.map((kind) => camera.settings[kind].map((shape) => [shape.name, shape.direction])));
  if (contents !== listed) { // rebuilding at every refresh would interrupt typing
    listed = contents;
    list.replaceChildren(...["zones", "lines", "ignore"].flatMap((kind) => camera.settings[kind].map((shape, i) => row(kind, shape, i))));
  }
  for (const item of list.children) item.classList.toggle("selected", isSelected(item.dataset.kind, Number(item.dataset.index)));
  byId("stage").classList.toggle("drawing", Boolean(draft));
  byId("stage").classList.toggle("editing", Boolean(draft || selected));
  byId("drawing").hidden = !draft;
  byId("finish").disabled = !(draft && complete(draft));
  renderPicture();
}

/** How the new shape follows a drag that began at `from`. */
function draftReshaper(from) {
  const { kind, points } = draft;
  const grabbed = points.findIndex((point) => pixelsApart(point, from) < 2 * DRAG_PX);
  if (grabbed >= 0) return (to) => points.with(grabbed, to);
  if (kind === "lines") return (to) => [from, to];
  if (points.length) return (to) => [...points, to];
  return (to) => [from, [to[0], from[1]], to, [from[0], to[1]]];
}

/** How the selected shape follows a drag of a corner, of the middle of a side, or of the whole. */
function shapeReshaper(from, handle) {
  const points = cornersOf(camera.settings[selected.kind][selected.index]);
  if (handle) return (to) => points.toSpliced(Number(handle.dataset.corner), handle.dataset.role === "corner" ? 1 : 0, to);
  const shift = (to, axis) => {
    const values = points.map((point) => point[axis]);
    return clamp(to[axis] - from[axis], -Math.min(...values), 1 - Math.max(...values));
  };
  return (to) => points.map(([x, y]) => [clamp(x + shift(to, 0)), clamp(y + shift(to, 1))]);
}

function press(event) {
  if (!event.isPrimary || event.button) return;
  const from = pointOf(event);
  const touched = event.target.closest("[data-kind]")?.dataset;
  if (draft) {
    drag = { from, reshape: draftReshaper(from) };
  } else if (touched && isSelected(touched.kind, Number(touched.index))) {
    drag = { from, reshape: shapeReshaper(from, event.target.closest("[data-role]")) };
  } else {
    return select(touched ? { kind: touched.kind, index: Number(touched.index) } : null);
  }
  surface.setPointerCapture(event.pointerId);
}

function move(event) {
  if (!drag || !event.isPrimary) return;
  const to = pointOf(event);
  if (!drag.points && pixelsApart(drag.from, to) < DRAG_PX) return;
  drag.points = drag.reshape(to);
  renderPicture();
}

function release(event) {
  if (!drag || !event.isPrimary) return;
  const { from, points } = drag;
  drag = null;
  if (draft && points) {
    draft.points = points;
  } else if (draft && !draft.points.some((point) => pixelsApart(point, from) < 2 * DRAG_PX)) {
    draft.points = [...(draft.kind === "lines" ? draft.points.slice(0, 1) : draft.points), from];
  } else if (points) {
    update(selected.kind, selected.index, withCorners(selected.kind, {}, points));
  }
  render();
}

function begin(kind) {
  const taken = new Set(camera.settings[kind].map((shape) => shape.name));
  let number = 1;
  while (taken.has(`${NOUNS[kind]} ${number}`)) number++;
  byId("new-name").value = `${NOUNS[kind]} ${number}`;
  byId("hint").textContent = HINTS[kind];
  draft = { kind, points: [] };
  select(null);
  byId("live").scrollIntoView({ block: "nearest", behavior: "smooth" });
}

function finish(event) {
  event.preventDefault();
  const { kind, points } = draft;
  const name = byId("new-name").value.trim();
  if (!name || camera.settings[kind].some((shape) => shape.name === name)) return notify("Choose a name that is not in use.");
  draft = null;
  const shape = withCorners(kind, kind === "lines" ? { name, direction: "both" } : { name }, points);
  camera.save({ [kind]: [...camera.settings[kind], shape] });
}

function cancel() {
  draft = drag = null;
  select(null);
}

export function startEditor() {
  surface.addEventListener("pointerdown", press);
  surface.addEventListener("pointermove", move);
  surface.addEventListener("pointerup", release);
  surface.addEventListener("pointercancel", () => ((drag = null), render()));
  byId("drawing").addEventListener("submit", finish);
  byId("cancel").addEventListener("click", cancel);
  document.addEventListener("keydown", ({ key }) => key === "Escape" && cancel());
  for (const button of byId("add").children) button.addEventListener("click", () => begin(button.dataset.kind));
  new ResizeObserver(renderPicture).observe(byId("stage"));
  camera.addEventListener("change", render);
}
