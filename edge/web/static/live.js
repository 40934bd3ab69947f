// The live picture with its overlays. The next frame is asked for only when the last is drawn.

import { repeatWhileSeen, request } from "./api.js";
import { byId, html, label, svg } from "./dom.js";

const FRAME_MS = 100;
const TRAIL_MS = 4000;
const LISTED_SIGHTINGS = 4;
const OBJECT_RGBA = [255, 90, 110, 110];
const SHADOW_RGBA = [90, 140, 255, 150];

const sightings = new Map();
let trails = new Map();

const shown = (layer) => byId(`show-${layer}`).checked;
const kindOf = (track) => (track.confirmed ? "confirmed" : "candidate");

function sized(canvas, [width, height]) {
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  return canvas.getContext("2d");
}

function drawMasks(frame) {
  const context = sized(byId("masks"), frame.size);
  const image = context.createImageData(...frame.size);
  const pixels = new Uint32Array(image.data.buffer);
  for (const [layer, rgba] of [["shadows", SHADOW_RGBA], ["objects", OBJECT_RGBA]]) {
    const [colour] = new Uint32Array(Uint8Array.from(rgba).buffer);
    const edges = shown(layer) ? frame[layer] : [];
    for (let i = 0; i < edges.length; i += 2) pixels.fill(colour, edges[i], edges[i + 1]);
  }
  context.putImageData(image, 0, 0);
}

function drawTracks({ size: [width, height], tracks }) {
  const now = Date.now();
  trails = new Map(tracks.map(({ id, box: [x, y, w, h] }) => {
    const recent = (trails.get(id) ?? []).filter((step) => step.at > now - TRAIL_MS);
    return [id, [...recent, { at: now, point: [(x + w / 2) * width, (y + h) * height] }]];
  }));
  const visible = tracks.filter((track) => shown(track.confirmed ? "confirmed" : "candidates"));
  byId("tracks").setAttribute("viewBox", `0 0 ${width} ${height}`);
  byId("tracks").replaceChildren(...visible.map((track) => {
    const [x, y, w, h] = track.box;
    const [cx, cy, major, minor, angle] = track.ellipse;
    const transform = `translate(${cx * width} ${cy * height}) rotate(${angle})`;
    return svg("g", { class: `${kindOf(track)} ${track.seen ? "" : "hidden"}` },
      svg("polyline", { points: trails.get(track.id).map((step) => step.point).join(" ") }),
      svg("rect", { x: x * width, y: y * height, width: w * width, height: h * height, rx: 3 }),
      svg("ellipse", { rx: major * width, ry: minor * width, transform }));
  }));
  byId("track-labels").replaceChildren(...visible.map((track) => {
    const [x, y, w] = track.box;
    return label(track.confirmed ? `#${track.id}` : track.reason, kindOf(track), [x + w / 2, y]);
  }));
}

/** A candidate may last less than a second, so its reason stays here to be read. */
function listSightings(tracks) {
  for (const track of tracks) sightings.set(track.id, { ...track, at: new Date() });
  const latest = [...sightings.values()].sort((a, b) => b.at - a.at || b.confirmed - a.confirmed);
  for (const { id } of latest.splice(LISTED_SIGHTINGS)) sightings.delete(id);
  byId("sightings").replaceChildren(...latest.map((track) => html("li", { class: kindOf(track) },
    html("span", {}, `${track.confirmed ? `#${track.id} alerted` : "No alert"}: ${track.reason}`),
    html("time", {}, track.at.toLocaleTimeString()))));
}

export function startLive() {
  const lose = () => (byId("no-picture").hidden = false);
  repeatWhileSeen(byId("stage"), FRAME_MS, async () => {
    const frame = await request("live");
    if (!frame) return lose();
    const image = new Image();
    image.src = `data:image/jpeg;base64,${frame.jpeg}`;
    await image.decode();
    byId("no-picture").hidden = true;
    byId("stage").style.setProperty("--aspect", frame.size[0] / frame.size[1]);
    sized(byId("picture"), frame.size).drawImage(image, 0, 0, ...frame.size);
    drawMasks(frame);
    drawTracks(frame);
    listSightings(frame.tracks);
  }, lose);
}
