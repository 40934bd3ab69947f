import base64
import socket
import sqlite3
from contextlib import closing

import cv2
import numpy as np
import pytest

from edge.settings.front_ends import Web
from edge.web.access import Access
from edge.web.address import listen
from edge.web.pictures import run_edges
from tests.front.history import fill_history
from tests.front.pages import serving

ZONE = {"name": "<b>a/b</b> #+", "points": [[0.4, 0.1], [0.9, 0.1], [0.9, 0.9], [0.4, 0.9]]}
API = ["/", "/main.js", "/api/state", "/api/live", "/api/events", "/api/events/x/clip"]


@pytest.fixture(scope="module")
def page(tmp_path_factory, busy_video):
    folder = tmp_path_factory.mktemp("open")
    fill_history(folder / "state", 60)
    with serving(folder, busy_video, detection__quiet_s=0.5, storage__history_days=36500) as page:
        yield page


@pytest.fixture(scope="module")
def locked(tmp_path_factory, busy_video):
    """Naming a proxy calls for the token just as a public address does, while the test stays on loopback."""
    with serving(tmp_path_factory.mktemp("locked"), busy_video, web__hosts=["cam.example"]) as page:
        page.token = (page.run.state / "web-token").read_text().strip()
        yield page


def recorded(page):
    return page.run.wait_until(lambda: [e for e in page.ask("/api/events").json()["events"] if e["clip"]])[0]


def test_the_live_picture_comes_with_a_mask_on_the_subject(page):
    def with_track():
        frame = page.ask("/api/live").json()
        return frame and frame["objects"] and any(track["confirmed"] for track in frame["tracks"]) and frame

    frame = page.run.wait_until(with_track)
    picture = cv2.imdecode(np.frombuffer(base64.b64decode(frame["jpeg"]), np.uint8), cv2.IMREAD_COLOR)
    assert list(picture.shape[1::-1]) == frame["size"] == [320, 240]
    edges = frame["objects"]
    masked = np.concatenate([picture.reshape(-1, 3)[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True)])
    _, green, red = masked.mean(axis=0)
    assert red > green + 60


def test_runs_reach_both_ends_of_a_mask():
    assert run_edges(np.array([[255, 0, 255], [255, 0, 255]], np.uint8)) == [0, 1, 2, 4, 5, 6]


def test_a_clip_is_served_whole_and_in_ranges(page):
    event = recorded(page)
    clip, path = (page.run.state / "clips" / event["clip"]).read_bytes(), f"/api/events/{event['id']}/clip"
    assert page.ask(path).body == clip
    part = page.ask(path, Range="bytes=100-299")
    assert (part.status, part.body, part.headers["Content-Type"]) == (206, clip[100:300], "video/mp4")
    assert page.ask(path, Range="bytes=-50").body == clip[-50:]
    assert page.ask(path, Range=f"bytes={len(clip)}-").status == 416
    assert page.ask(f"/api/events/{event['id']}/snapshot").body.startswith(b"\xff\xd8")
    assert any(event["paths"].values())


def test_events_are_paged_and_filtered(page):
    first = page.ask("/api/events?before=61").json()
    assert ([event["number"] for event in first["events"]], first["more"]) == (list(range(60, 36, -1)), True)
    last = page.ask("/api/events?before=10&verdict=confirmed").json()
    assert ([event["number"] for event in last["events"]], last["more"]) == ([9, 6, 3], False)
    assert page.ask("/api/events?before=1%20OR%201").status == 400


@pytest.mark.parametrize(
    "path",
    [
        "/../routes.py",
        "/%2e%2e/routes.py",
        "/..%2f..%2fsettings/device.py",
        "//etc/passwd",
        "/events.db",
        "/api/events/../../events.db/clip",
        "/api/events/..%2fevents.db/clip",
        "/api/events/event1/reason",
        "/api/events/%00/clip",
        "/api/events/%ff/clip",
    ],
)
def test_no_other_file_is_served(page, path):
    assert page.ask(path).status in (400, 404)


def test_a_stored_name_cannot_lead_out_of_the_clips(page):
    recorded(page)
    (page.run.state / "clips" / "link.jpg").symlink_to("../events.db")
    with closing(sqlite3.connect(page.run.state / "events.db", timeout=30)) as database, database:
        columns = "event_id, stem, steady_s, open, clip, snapshot"
        database.execute(f"INSERT INTO recordings ({columns}) VALUES ('event1', 'x', 0, 0, '../events.db', 'link.jpg')")
    assert [page.ask(f"/api/events/event1/{kind}").status for kind in ("clip", "snapshot")] == [404, 404]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "evil.example"},
        {"Host": "127.0.0.1.evil.example"},
        {"Host": "evil.example@127.0.0.1"},
        {"Host": ""},
        {"Origin": "http://evil.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "cross-site", "Sec_Fetch_Dest": "image"},
    ],
)
def test_a_foreign_host_or_origin_is_refused(page, headers):
    assert {page.ask(path, **headers).status for path in API} == {403}
    assert page.change({"armed": False}, **headers).status == 403
    assert page.settings()["armed"] is True


def test_an_oversized_body_is_refused_before_it_is_sent(page):
    assert page.change({}, Content_Length="600000").status == 413


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"sensitivity": 7}, b"sensitivity"),
        ({"zones": [ZONE, ZONE]}, b"used twice"),
        ({"zones": [{"name": "a", "points": [[0, 0]]}]}, b"points"),
        ({"mqtt": {"url": "mqtt://elsewhere"}}, b"cannot be changed"),
        ([], b"object"),
    ],
)
def test_bad_changes_are_refused_with_the_reason(page, changes, words):
    before, reply = page.settings(), page.change(changes)
    assert (reply.status, page.settings()) == (400, before)
    assert words in reply.body
    assert reply.headers["Content-Type"].startswith("text/plain")


def test_only_json_changes_settings(page):
    assert page.change({"armed": False}, Content_Type="text/plain").status == 415


def test_the_page_may_load_nothing_from_elsewhere(page):
    for path in ("/", "/absent"):
        assert "default-src 'self'" in page.ask(path).headers["Content-Security-Policy"]


def test_viewers_that_stop_reading_hold_nothing_up(page):
    path, stalled = f"/api/events/{recorded(page)['id']}/clip", []
    for target in ["/api/live", path] * 5:
        viewer = socket.socket()
        viewer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        viewer.connect(("127.0.0.1", page.port))
        viewer.sendall(f"GET {target} HTTP/1.1\r\nHost: localhost\r\nRange: bytes=0-\r\n\r\n".encode() * 10)
        stalled.append(viewer)
    frames = page.status()["frames"]
    page.run.wait_until(lambda: page.status()["frames"] > frames + 10)
    assert page.ask("/api/live").json()["jpeg"]
    for viewer in stalled:
        viewer.close()


def test_without_the_token_nothing_is_given(locked):
    cookie = Access(Web(hosts=("cam.example",)), locked.run.state).cookie
    for headers in (
        {},
        {"Authorization": "Bearer guess"},
        {"Authorization": "Bearer é"},
        {"Cookie": f"{cookie}=guess"},
    ):
        assert {locked.ask(path, **headers).status for path in [*API, "/?token=guess", "/?token=%ff"]} == {401}
        assert locked.change({"armed": False}, **headers).status == 401
    assert locked.token not in locked.run.log
    assert (locked.run.state / "web-token").stat().st_mode & 0o077 == 0


def test_the_token_opens_the_page(locked):
    welcome = locked.ask(f"/?token={locked.token}")
    cookie = welcome.headers["Set-Cookie"]
    assert (welcome.status, "HttpOnly" in cookie) == (303, True)
    assert locked.ask("/api/state", Cookie='other={"a": 1}; ' + cookie.partition(";")[0]).status == 200
    bearer = {"Authorization": f"Bearer {locked.token}"}
    assert locked.change({"sensitivity": 0.4}, Host="cam.example", Origin="https://cam.example", **bearer).status == 200
    assert locked.ask("/api/state", Host="evil.example", **bearer).status == 403


@pytest.mark.parametrize(("address", "needed"), [("127.0.0.1", False), ("[::1]:80", False), ("0.0.0.0:80", True)])
def test_any_address_but_loopback_needs_a_token_that_lasts(tmp_path, address, needed):
    first, second = (Access(Web(listen=address), tmp_path) for _ in range(2))
    assert first.accepts(None) != needed
    assert first.token == second.token


def test_changes_apply_at_once_and_survive_a_restart(tmp_path, busy_video):
    with serving(tmp_path, busy_video) as page:
        page.change({"zones": [ZONE], "sensitivity": 0.6}).json()
        assert page.run.wait_printed("zone_enter")["zone"] == ZONE["name"]
        page.run.stop()
    with serving(tmp_path, busy_video) as page:
        assert (page.settings()["zones"], page.settings()["sensitivity"]) == ([ZONE], 0.6)


def test_cameras_take_different_ports_and_keep_them(tmp_path, monkeypatch):
    folders = [tmp_path / name for name in "ab"]
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        monkeypatch.setattr("edge.web.address.FIRST_WEB_PORT", port)
        for folder in folders:
            folder.mkdir()
        with listen(Web(), folders[0]) as first, listen(Web(), folders[1]) as second:
            ports = first.getsockname()[1], second.getsockname()[1]
        with listen(Web(listen=f"127.0.0.1:{port}"), tmp_path) as named:
            assert named.getsockname()[1] > port
    assert port < ports[0] < ports[1]
    with listen(Web(), folders[1]) as again:
        assert again.getsockname()[1] == ports[1]
