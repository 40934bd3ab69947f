import { camera, repeatWhileSeen } from "./api.js";
import { byId } from "./dom.js";
import { startEditor } from "./editor.js";
import { startEvents } from "./events.js";
import { showHealth } from "./health.js";
import { startLive } from "./live.js";

const REFRESH_MS = 700;

const slider = byId("sensitivity");
const showSensitivity = () => (byId("sensitivity-value").value = slider.valueAsNumber.toFixed(2));
let sliding = false;

camera.addEventListener("change", () => {
  const { settings, status } = camera;
  if (!status) return;
  document.querySelector("main").inert = false; // a shape saved before now would replace the stored ones
  byId("camera").textContent = status.camera;
  document.title = `${status.camera} · Stillwatch`;
  byId("armed").checked = settings.armed;
  if (!sliding) slider.value = settings.sensitivity;
  showSensitivity();
  showHealth(status);
});

slider.addEventListener("input", () => ((sliding = true), showSensitivity()));
slider.addEventListener("change", () => ((sliding = false), camera.save({ sensitivity: slider.valueAsNumber })));
byId("armed").addEventListener("change", ({ target }) => camera.save({ armed: target.checked }));

const tabs = document.querySelectorAll("nav button");
for (const tab of tabs) {
  tab.addEventListener("click", () => {
    document.body.dataset.tab = tab.dataset.tab;
    for (const other of tabs) other.ariaCurrent = other === tab;
    scrollTo(0, 0);
  });
}

startLive();
startEditor();
startEvents();
repeatWhileSeen(document.body, REFRESH_MS, () => camera.refresh(), () => showHealth(null));
