import { notify, pause } from "./dom.js";

const TIMEOUT_MS = 15000;
const RETRY_MS = 2000;
const IDLE_CHECK_MS = 250;

export async function request(path, options = {}) {
  const response = await fetch(`api/${path}`, { signal: AbortSignal.timeout(TIMEOUT_MS), ...options });
  if (response.status === 401) location.reload();
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** Runs `step` again and again, one at a time, but only while `element` is on the screen. */
export async function repeatWhileSeen(element, periodMs, step, failed = () => {}) {
  let seen = false;
  new IntersectionObserver((entries) => (seen = entries.at(-1).isIntersecting)).observe(element);
  for (;;) {
    if (document.hidden || !seen) {
      await pause(IDLE_CHECK_MS);
      continue;
    }
    try {
      await Promise.all([step(), pause(periodMs)]);
    } catch {
      failed();
      await pause(RETRY_MS);
    }
  }
}

/** The camera's settings and status. It raises `change` whenever they have been read anew. */
class Camera extends EventTarget {
  #saves = 0;
  #saving = 0;
  #queue = Promise.resolve();
  settings = { zones: [], lines: [], ignore: [] };

  async refresh() {
    const saves = this.#saves;
    const answer = await request("state");
    // An answer that was under way while the user changed something would put the old value back.
    if (saves !== this.#saves || this.#saving) return;
    Object.assign(this, answer);
    this.dispatchEvent(new Event("change"));
  }

  /** Shows the changes at once, sends them in order, and takes them back if they are refused. */
  async save(changes) {
    Object.assign(this.settings, changes);
    this.dispatchEvent(new Event("change"));
    const options = { method: "PATCH", headers: { "Content-Type": "application/json" }, body: JSON.stringify(changes) };
    this.#saves++;
    this.#saving++;
    this.#queue = this.#queue.then(() => request("settings", options)).catch((error) => notify(error.message));
    await this.#queue;
    this.#saving--;
    await this.refresh().catch(() => {});
  }
}

export const camera = new Camera();
