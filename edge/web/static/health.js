// The camera's condition in the header, and the readings behind it.

import { byId, html } from "./dom.js";

const HOT_C = 75;
const BROKER = { none: ["Not set up"], connected: ["Connected", "good"], disconnected: ["Disconnected", "bad"] };

function condition(status) {
  if (!status) return ["Offline", "bad"];
  if (status.camera_state === "lost") return ["Camera lost", "bad"];
  if (status.tampered) return ["Tamper", "bad"];
  if (status.camera_state === "starting") return ["Starting", ""];
  if (!status.armed) return ["Disarmed", ""];
  if (status.motion) return ["Motion", "object"];
  return status.problems.length ? ["See health", "warn"] : ["All still", "good"];
}

function span(seconds) {
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([size]) => seconds >= 2 * size) ?? [1, "s"];
  return `${Math.floor(seconds / size)} ${unit}`;
}

function readings(status) {
  const measured = (value, unit, digits = 0) => (value === null ? null : `${value.toFixed(digits)} ${unit}`);
  return [
    ...status.problems.map((problem) => ["Problem", problem, "bad wide"]),
    ["Frame rate", measured(status.fps, "fps", 1)],
    ["Dropped frames", `${status.dropped_frames}`, status.dropped_frames ? "warn" : ""],
    ["CPU, of one core", measured(status.cpu_percent, "%")],
    ["Memory", measured(status.memory_mb, "MB")],
    ["Temperature", measured(status.temperature_c, "°C"), status.temperature_c > HOT_C ? "warn" : ""],
    ["Free disk", measured(status.disk_free_mb && status.disk_free_mb / 1000, "GB", 1)],
    ["Broker", ...BROKER[status.broker]],
    ["Unsent messages", `${status.outbox}`],
    ["Awaiting verdict", `${status.refine_queue}`],
    ["Running for", span(status.uptime_s)],
    ...Object.entries(status.lines).map(([name, { left, right }]) => [`Crossings of ${name}`, `${left} left, ${right} right`, "wide"]),
  ].filter(([, value]) => value !== null);
}

/** Without a status, the daemon is out of reach. */
export function showHealth(status) {
  const [text, kind] = condition(status);
  Object.assign(byId("condition"), { textContent: text, className: `pill ${kind}` });
  if (!status) return;
  byId("readings").replaceChildren(...readings(status).map(([name, value, tone = ""]) =>
    html("div", { class: tone }, html("dt", {}, name), html("dd", {}, value))));
}
