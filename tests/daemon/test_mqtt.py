"""`stillwatch run` and a real Mosquitto."""

import json
import os
import subprocess
from datetime import datetime

import cv2
import numpy as np
import pytest

from tests.support.brokers import Mosquitto, Subscriber
from tests.support.footage import scene, shows_subject, write_video
from tests.support.running import Run, free_port, wait_for

pytestmark = pytest.mark.system

WHOLE = "[[0,0],[1,0],[1,1],[0,1]]"
PASSWORD = "hunter2/#@ü"


@pytest.fixture(scope="module")
def busy_video(tmp_path_factory):
    walks = [(n, n + 3) for n in range(1, 60, 3)]
    return write_video(tmp_path_factory.mktemp("footage") / "v.mp4", scene(60, walks=walks))


@pytest.fixture(scope="module")
def still_video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("footage") / "v.mp4", scene(1))


def retained(broker):
    with Subscriber(broker.port) as late:
        late.publish("stillwatch/marker", "after all retained messages")
        wait_for(lambda: late.last("marker"))
        return {m.topic.removeprefix("stillwatch/cam/"): m.payload for m in late.received if m.retain}


def milestones(subscriber):
    wait_for(lambda: subscriber.events("clip"), 30)
    return [event["type"] for event in subscriber.events() if event["type"] in ("start", "end", "clip")]


@pytest.mark.parametrize("protocol", ["5", "3.1.1"])
def test_every_topic(tmp_path, mosquitto, walk_video, protocol):
    zones = f'[{{name="drive/#+", points={WHOLE}}}]'
    with Subscriber(mosquitto.port) as subscriber:
        subscriber.publish("stillwatch/cam/zone/deleted", "ON", retain=True)
        subscriber.publish("stillwatch/cam/armed/set", "OFF", retain=True)
        Run(tmp_path, walk_video, "--fast", "--mqtt", mosquitto.url, mqtt__protocol=protocol, zones=zones).finish()
        wait_for(lambda: subscriber.last("availability") == b"offline")
    assert milestones(subscriber) == ["start", "end", "clip"]
    assert subscriber.events("zone_enter")[0]["zone"] == "drive/#+"
    assert subscriber.payloads("availability") == [b"online", b"offline"]
    order = [message.topic.rpartition("/")[2] for message in subscriber.received]
    assert order.index("snapshot") < order.index("events")
    assert shows_subject(cv2.imdecode(np.frombuffer(subscriber.last("snapshot"), np.uint8), cv2.IMREAD_COLOR))
    state = retained(mosquitto)
    assert json.loads(state.pop("status"))["frames"] == 130
    assert state == {
        "availability": b"offline",
        "motion": b"OFF",
        "zone/drive%2F%23%2B": b"OFF",
        "armed": b"ON",
        "armed/set": b"OFF",
        "sensitivity": b"0.5",
    }


def test_commands_apply_at_once_and_outlive_a_crash(tmp_path, mosquitto, busy_video, still_video):
    with Subscriber(mosquitto.port) as subscriber:
        with Run(tmp_path, busy_video, "--mqtt", mosquitto.url, zones=f'[{{name="all", points={WHOLE}}}]') as run:
            run.wait_until(lambda: subscriber.last("motion") == subscriber.last("zone/all") == b"ON")
            for topic, payload in [
                ("sensitivity", "nan"),
                ("armed", b"\xff"),
                ("armed", "OFF"),
                ("sensitivity", "0.8"),
            ]:
                subscriber.publish(f"stillwatch/cam/{topic}/set", payload)
            run.wait_until(lambda: subscriber.last("sensitivity") == b"0.8" and subscriber.events("clip"))
            run.wait_until(lambda: "0.8" in (run.state / "changes.json").read_text())
            assert subscriber.last("motion") == subscriber.last("zone/all") == subscriber.last("armed") == b"OFF"
        wait_for(lambda: subscriber.last("availability") == b"offline")  # the will
        assert milestones(subscriber) == ["start", "end", "clip"]
        subscriber.publish("stillwatch/cam/armed", "", retain=True)
    Run(tmp_path, still_video, "--fast", "--mqtt", mosquitto.url).finish()
    state = retained(mosquitto)
    assert (state["armed"], state["sensitivity"]) == (b"OFF", b"0.8")


def test_the_outbox_outlives_the_daemon_and_keeps_order_and_times(tmp_path, walk_video, still_video):
    broker = Mosquitto(tmp_path)
    assert "unavailable" in Run(tmp_path, walk_video, "--fast", "--mqtt", broker.url).finish().log
    between = datetime.now().astimezone()
    with broker, Subscriber(broker.port) as subscriber:
        Run(tmp_path, still_video, "--fast", "--mqtt", broker.url).finish()
        assert milestones(subscriber) == ["start", "end", "clip"]
        events = subscriber.events()
        Run(tmp_path, still_video, "--fast", "--mqtt", broker.url).finish()
        assert subscriber.events() == events
    assert [event["seq"] for event in events] == sorted({event["seq"] for event in events})
    for event in events:
        assert 0 < (between - datetime.fromisoformat(event["time"])).total_seconds() < event["delay_s"]


def test_state_is_fresh_after_a_broker_restart(tmp_path, mosquitto, busy_video):
    with Run(tmp_path, busy_video, "--mqtt", mosquitto.url) as run:
        with Subscriber(mosquitto.port) as subscriber:
            run.wait_until(lambda: subscriber.last("motion") == b"ON")
        mosquitto.stop()
        mosquitto.start()
        run.wait_until(lambda: retained(mosquitto).get("availability") == b"online")
        assert retained(mosquitto).keys() >= {"motion", "armed", "sensitivity", "status"}
        run.stop()
    assert retained(mosquitto)["motion"] == b"OFF"


def guarded_broker(folder, *lines):
    subprocess.run(["mosquitto_passwd", "-b", "-c", folder / "passwords", "cam", PASSWORD], check=True)
    return Mosquitto(folder, *lines, f"password_file {folder / 'passwords'}", anonymous=False)


def test_a_wrong_password_loses_nothing_and_is_never_shown(tmp_path, walk_video, still_video):
    with guarded_broker(tmp_path) as broker, Subscriber(broker.port, login=("cam", PASSWORD)) as subscriber:
        run = Run(tmp_path, walk_video, "--fast", "-v", "--mqtt", broker.url.replace("//", "//cam:hunter3@")).finish()
        assert "refused the login" in run.log
        assert "hunter" not in run.log
        (tmp_path / "mqtt-password").write_text(f"{PASSWORD}\r\n", "utf-8-sig")
        environment = os.environ | {"CREDENTIALS_DIRECTORY": str(tmp_path)}
        Run(tmp_path, still_video, "--fast", "--mqtt", broker.url, mqtt__username="cam", env=environment).finish()
        assert milestones(subscriber) == ["start", "end", "clip"]
    assert not any(b"hunter" in message.payload for message in subscriber.received)


def test_a_refused_publish_is_noticed_and_kept(tmp_path, walk_video, still_video):
    rules = tmp_path / "rules"
    rules.write_text("topic readwrite #\ntopic deny stillwatch/cam/events\n")
    with Mosquitto(tmp_path, f"acl_file {rules}") as broker:
        assert "refuses stillwatch/cam/events" in Run(tmp_path, walk_video, "--fast", "--mqtt", broker.url).finish().log
    with Mosquitto(tmp_path) as broker, Subscriber(broker.port) as subscriber:
        Run(tmp_path, still_video, "--fast", "--mqtt", broker.url).finish()
        assert milestones(subscriber) == ["start", "end", "clip"]


def certificate(folder, name):
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", folder / f"{name}.key"]
    names = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(["openssl", "req", "-x509", *key, *names, "-out", folder / name], check=True, capture_output=True)
    return folder / name


def test_tls_verifies_the_broker_and_presents_a_client_certificate(tmp_path, walk_video, still_video):
    server, client, port = certificate(tmp_path, "server"), certificate(tmp_path, "client"), free_port()
    listener = [f"listener {port} 127.0.0.1", f"certfile {server}", f"keyfile {server}.key", f"cafile {client}"]
    identity = {"mqtt__cert_file": client, "mqtt__key_file": f"{client}.key"}
    with Mosquitto(tmp_path, *listener, "require_certificate true") as broker, Subscriber(broker.port) as subscriber:

        def run(video, host, **settings):
            return Run(tmp_path, video, "--fast", "--mqtt", f"mqtts://{host}:{port}", **settings).finish().log

        assert "certificate verify failed" in run(walk_video, "127.0.0.1", **identity)
        assert "Hostname mismatch" in run(still_video, "localhost", mqtt__ca_file=server, **identity)
        assert "unavailable" in run(still_video, "127.0.0.1", mqtt__ca_file=server)
        assert not subscriber.received
        run(still_video, "127.0.0.1", mqtt__ca_file=server, **identity)
        assert milestones(subscriber) == ["start", "end", "clip"]
