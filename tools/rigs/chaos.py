"""Kills the daemon at random moments while the broker restarts and the stream drops, then counts what was lost.

MEDIAMTX=PATH python -m tools.rigs.chaos [ROUNDS] [SEED]
"""

import json
import random
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from edge.store.history import History
from tests.support.brokers import Mosquitto, Subscriber
from tests.support.cameras import RtspServer
from tests.support.footage import read_video, scene, write_video
from tests.support.running import Run, wait_for

LONGEST_LIFE_S = 10.0
FAULT_CHANCE = 0.25
SETTINGS = {"detection__quiet_s": 0.5, "detection__update_s": 0.3, "clips__pre_roll_s": 1}


def torment(folder: Path, broker: Mosquitto, rounds: int, dice: random.Random) -> tuple[Counter, set[int]]:
    """Returns the faults that were caused, and the number of every message that was ever seen in the database."""
    video = write_video(folder / "walks.mp4", scene(12, walks=[(1, 2.5), (5, 6.5), (9, 10.5)]))
    history, faults, stored = History(folder / "state"), Counter(), set()
    with RtspServer(folder) as cameras:
        url = cameras.publish("cam", video)
        outages = {
            "broker restarts": (broker.stop, broker.start),
            "stream drops": (lambda: cameras.drop("cam"), lambda: cameras.publish("cam", video)),
        }
        for _ in range(rounds):
            life_s, steps = dice.uniform(0.5, LONGEST_LIFE_S), []
            for name, (begin, end) in outages.items():
                if dice.random() < FAULT_CHANCE:
                    faults[name] += 1
                    begins_s = dice.uniform(0, life_s)
                    steps += [(begins_s, begin), (begins_s + dice.uniform(0.1, 2), end)]
            with Run(folder, url, "--mqtt", broker.url, **SETTINGS) as run:
                started_s = time.monotonic()
                for due_s, step in sorted([*steps, (life_s, run.kill)], key=lambda step: step[0]):
                    time.sleep(max(0.0, started_s + due_s - time.monotonic()))
                    step()
            assert run.process.returncode == -9 and "Traceback" not in run.log, run.log
            faults["kills"] += 1
            stored.update(seq for (seq,) in history.query("SELECT seq FROM messages UNION SELECT seq FROM outbox"))
    return faults, stored


def playable(path: str) -> bool:
    try:
        return bool(read_video(path, every=10))
    except Exception as error:
        print(path, error)
        return False


def main(rounds: int = 200, seed: int = 0) -> int:
    with TemporaryDirectory() as name:
        folder = Path(name)
        still = write_video(folder / "still.mp4", scene(1))
        Run(folder, still, "--fast").finish()  # compiles the kernels
        durable = ("persistence true", f"persistence_location {folder}/", "max_queued_messages 0")
        with Mosquitto(folder, *durable) as broker, Subscriber(broker.port, "stillwatch/cam/events", "rig") as listener:
            faults, stored = torment(folder, broker, rounds, random.Random(seed))
            Run(folder, still, "--fast", "--mqtt", broker.url).finish()
            listener.publish("stillwatch/cam/events", json.dumps({"type": "marker"}))
            wait_for(lambda: listener.events("marker"))
            received = [message for message in listener.events() if message["type"] != "marker"]
        history = History(folder / "state")
        stored.update(seq for (seq,) in history.query("SELECT seq FROM messages"))
        messages = {message["seq"]: message for message in received}  # in the order of first arrival
        kinds = Counter(message["type"] for message in messages.values())
        clips = [message for message in messages.values() if message["type"] == "clip"]
        ends = Counter(message["id"] for message in messages.values() if message["type"] == "end")
        announced = {Path(clip["path"]) for clip in clips}
        failures = {
            "stored messages lost": len(stored - messages.keys()),
            "out of order": sum(a != b for a, b in zip(messages, sorted(messages), strict=True)),
            "numbers used twice": sum(m | {"delay_s": 0} != messages[m["seq"]] | {"delay_s": 0} for m in received),
            "events without exactly one end": sum(
                ends[m["id"]] != 1 for m in messages.values() if m["type"] == "start"
            ),
            "unplayable clips": sum(not playable(clip["path"]) for clip in clips),
            "stray files": len({*history.clips.glob("*.mp4"), *history.clips.glob("*.part")} - announced),
        }
    print(dict(faults), dict(kinds), sep="\n")
    print(f"recovered clips: {sum(clip['recovered'] for clip in clips)}, duplicates: {len(received) - len(messages)}")
    print(failures)
    return int(any(failures.values()) or kinds["start"] < rounds / 4)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
