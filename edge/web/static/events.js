// The list of stored events, and the player.

import { repeatWhileSeen, request } from "./api.js";
import { byId, html, notify, svg } from "./dom.js";

const REFRESH_MS = 2000;
const LEAD_IN_S = 1;
const KINDS = { motion: "Motion", tamper: "Tamper", camera_lost: "Camera lost" };

const list = byId("event-list");
const cards = new Map(); // by event number: { json, element }

const fileOf = (event, kind) => `api/events/${encodeURIComponent(event.id)}/${kind}`;
const length = (event) => (event.open ? "ongoing" : event.duration_s < 100 ? `${event.duration_s.toFixed(0)} s` : `${(event.duration_s / 60).toFixed(0)} min`);

function when(event) {
  const date = new Date(event.time);
  const today = date.toDateString() === new Date().toDateString();
  const day = today ? { second: "2-digit" } : { day: "numeric", month: "short" };
  return date.toLocaleString([], { ...day, hour: "numeric", minute: "2-digit" });
}

/** The snapshot, with each object's path ending in a dot. */
function still(event) {
  if (!event.snapshot) return html("span", { class: "still blank" }, event.open && event.kind === "motion" ? "Happening now" : "No picture");
  const paths = Object.values(event.paths).filter((steps) => steps.length).flatMap((steps) => {
    const points = steps.map(([, x, y]) => [x, y]);
    return [svg("polyline", { points: points.join(" ") }), svg("path", { d: `M${points.at(-1)}h0` })];
  });
  return html("span", { class: "still" },
    html("img", { src: fileOf(event, "snapshot"), loading: "lazy", alt: "" }),
    svg("svg", { class: "confirmed", viewBox: "0 0 1 1", preserveAspectRatio: "none" }, ...paths));
}

function card(event) {
  const badge = event.kind === "motion" ? event.verdict : KINDS[event.kind];
  return html("li", {}, html("button", { class: "event", click: () => open(event) },
    still(event),
    html("span", { class: "summary" },
      html("span", { class: "heading" }, when(event), badge && html("span", { class: `pill ${event.verdict ?? "bad"}` }, badge)),
      html("small", {}, [length(event), ...event.places].join(" · ")),
      html("small", {}, event.reason))));
}

function open(event) {
  const video = byId("clip");
  byId("player-title").textContent = `${KINDS[event.kind]}, ${when(event)}`;
  video.hidden = byId("download").hidden = !event.clip;
  if (event.clip) {
    byId("download").href = fileOf(event, "clip");
    byId("download").download = event.clip;
    video.src = `${fileOf(event, "clip")}#t=${Math.max(0, event.pre_roll_s - LEAD_IN_S)}`;
    video.play().catch(() => {});
  }
  const facts = {
    Why: event.reason,
    Length: length(event),
    "Zones and lines": event.places.join(", "),
    Verdict: event.verdict && `${event.verdict}: ${event.verdict_reason}`,
  };
  const terms = Object.entries(facts).flatMap(([name, text]) => (text ? [html("dt", {}, name), html("dd", {}, text)] : []));
  byId("player-details").replaceChildren(...[
    html("dl", {}, ...terms),
    event.snapshot && still(event),
    event.cutout && html("img", { class: "cutout", src: fileOf(event, "cutout"), alt: "The subject, cut out" }),
  ].filter(Boolean));
  byId("player").showModal();
}

/** Merges the newest page, or the one that comes `before` a number, into the list. */
async function load(before) {
  const verdict = byId("verdict-filter").value;
  const query = new URLSearchParams({ ...(verdict && { verdict }), ...(before && { before }) });
  const { events, more } = await request(`events?${query}`);
  if (verdict !== byId("verdict-filter").value) return;
  // After a long absence the newest page no longer joins up with what is shown.
  if (!before && !cards.has(events.at(-1)?.number)) cards.clear();
  if (before || !cards.size) byId("older").hidden = !more;
  for (const event of events) {
    const json = JSON.stringify(event);
    if (cards.get(event.number)?.json !== json) cards.set(event.number, { json, element: card(event) });
  }
  const elements = [...cards].sort(([a], [b]) => b - a).map(([, { element }]) => element);
  if (elements.length !== list.children.length || elements.some((element, i) => element !== list.children[i])) {
    list.replaceChildren(...elements);
  }
}

export function startEvents() {
  const report = (error) => notify(error.message);
  byId("older").addEventListener("click", () => load(Math.min(...cards.keys())).catch(report));
  byId("verdict-filter").addEventListener("change", () => (cards.clear(), load().catch(report)));
  byId("player").addEventListener("close", () => (byId("clip").removeAttribute("src"), byId("clip").load()));
  byId("player").addEventListener("click", ({ target }) => target === byId("player") && target.close());
  byId("clip").addEventListener("error", () => notify("This browser cannot play the clip. Download it instead."));
  repeatWhileSeen(byId("events"), REFRESH_MS, load);
}
