"""The database, the outbox, the ring and retention."""

import json
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from edge.clips.archive import Archive
from edge.clips.files import draft_of
from edge.clips.ring import Ring
from edge.clips.writer import ClipWriter, salvage
from edge.errors import Failure
from edge.messages import End, Start, Update
from edge.settings.device import Storage
from edge.sources.jpeg import Snapshot
from edge.sources.packets import Encoding, Packet
from edge.sources.video import Video
from edge.store import clock
from edge.store.database import Database
from edge.store.journal import Journal
from edge.store.outbox import Outbox
from edge.store.refinements import RefineQueue
from tests.support.footage import read_video
from tests.support.running import STILLWATCH, Run

DAY_S = 86400


@pytest.fixture(scope="module")
def footage(walk_video):
    packets = []
    with Video(walk_video, on_packet=packets.append) as video:
        return Snapshot(list(video)[80]), packets


class Store:
    """The daemon's storage, without a camera."""

    def __init__(self, folder, outbox_bytes=1e6, **limits):
        self.database = Database(folder)
        self.history = self.database.history
        self.outbox = Outbox(self.database, outbox_bytes)
        self.journal = Journal(self.database, self.outbox, "cam", lambda message: None)
        self.refinements = RefineQueue(self.journal)
        self.archive = Archive(self.journal, self.refinements, Storage(**{"min_free_mb": 0} | limits), refine=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.database.close()

    def record(self, event_id, footage):
        snapshot, packets = footage
        self.journal.announce(Start, event_id, *self.archive.claim(event_id))
        self.archive.begin(event_id, 0.0, snapshot)
        for packet in packets[:20]:
            self.archive.write(packet)
        self.journal.announce(End, event_id)
        self.archive.finish(snapshot)

    def kept(self):
        self.archive.retention.enforce()
        self.database.flush()
        listed = sorted(event.id for event in self.history.events() if event.clip)
        assert listed == sorted(path.stem.rpartition("-")[2] for path in self.history.clips.glob("2*.mp4"))
        return listed

    def drain(self):
        self.database.flush()
        sent = []
        while due := self.outbox.next():
            sent.append(json.loads(due[1]))
            self.outbox.delivered(due[0])
        return sent


class Clocks:
    """Stands in for `time` in the steady clock."""

    def __init__(self, monkeypatch):
        self.date_s, self.uptime_s, self.boot = time.time(), 100.0, 0
        monkeypatch.setattr(clock, "time", self)
        monkeypatch.setattr(clock, "_boot_id", lambda: str(self.boot))

    def time(self):
        return self.date_s

    def monotonic(self):
        return self.uptime_s

    def wait(self, days):
        self.date_s += days * DAY_S
        self.uptime_s += days * DAY_S

    def reboot(self, days_off):
        self.date_s += days_off * DAY_S
        self.uptime_s, self.boot = 10.0, self.boot + 1


def test_the_quota_removes_the_oldest_and_only_its_own_files(tmp_path, footage):
    with Store(tmp_path) as store:
        store.record("a", footage)
        size = sum(path.stat().st_size for path in store.history.clips.iterdir())
    stranger = store.history.clips / "19990101-000000-0123456789abcdef.mp4"
    stranger.write_bytes(bytes(9 * size))
    with Store(tmp_path, quota_mb=2.5 * size / 1e6) as store:
        for event_id in "bcd":
            store.record(event_id, footage)
        assert store.kept() == ["c", "d"]
        assert [event.id for event in store.history.events()] == list("dcba")
        assert [job.event_id for job in store.refinements.waiting()] == ["d", "c"]
    assert stranger.exists()
    assert len(list(store.history.clips.iterdir())) == 5


def test_the_free_space_floor_spares_only_the_newest(tmp_path, footage):
    with Store(tmp_path, min_free_mb=shutil.disk_usage(tmp_path).total / 1e6) as store:
        for event_id in "abc":
            store.record(event_id, footage)
        assert store.kept() == ["c"]


@pytest.mark.parametrize("step_days", [0, 30, -30, 20_000])
def test_age_is_not_disturbed_by_setting_the_date(tmp_path, footage, monkeypatch, step_days):
    clocks = Clocks(monkeypatch)
    with Store(tmp_path, history_days=20) as store:
        store.record("a", footage)
        clocks.wait(10)
        store.record("b", footage)
        clocks.date_s += step_days * DAY_S
        assert store.kept() == ["a", "b"]
    clocks.reboot(days_off=5)
    with Store(tmp_path, history_days=20) as store:
        assert store.kept() == ["b"]
        assert store.drain()[0]["delay_s"] == pytest.approx(15 * DAY_S)
        clocks.wait(10)
        assert store.kept() == []
        assert [event.id for event in store.history.events()] == ["b"]
        assert store.history.messages("a") == []


@pytest.mark.parametrize("error_days", [-20_000, 7000])
def test_a_wrong_date_at_boot_removes_nothing(tmp_path, footage, monkeypatch, error_days):
    clocks = Clocks(monkeypatch)
    with Store(tmp_path) as store:
        store.record("a", footage)
    for days in (error_days, -error_days):
        clocks.reboot(days)
        with Store(tmp_path) as store:
            assert store.kept() == ["a"]


def test_a_full_outbox_sheds_updates_first_and_says_so(tmp_path, caplog):
    with Store(tmp_path, outbox_bytes=2000) as store:
        for kind in (Start, *[Update] * 50, End):
            store.journal.announce(kind, "a")
        shed = store.outbox.shed
    with Store(tmp_path) as store:
        sent = store.drain()
    assert [message["type"] for message in sent] == ["start", *["update"] * (50 - shed), "end"]
    assert sum(len(json.dumps(message, separators=",:")) for message in sent) == pytest.approx(2000, abs=200)
    assert "outbox is full" in caplog.text


def test_seq_rises_even_if_the_date_went_back(tmp_path, monkeypatch):
    with Store(tmp_path) as store:
        store.journal.announce(Start, "a")
        (first,) = store.drain()
    monkeypatch.setattr(time, "time", lambda: 0.0)
    with Store(tmp_path) as store:
        store.journal.announce(End, "a")
        assert store.drain()[0]["seq"] > first["seq"]


def test_messages_go_out_while_the_disk_fails_and_are_saved_when_it_recovers(tmp_path):
    (tmp_path / "events.db").mkdir()
    with Store(tmp_path) as store:
        store.journal.announce(Start, "a")
        assert [message["type"] for message in store.drain()] == ["start"]
        assert store.database.problem
        store.database.flush()
        (tmp_path / "events.db").rmdir()
        store.journal.announce(End, "a")
        store.database.flush()
        assert not store.database.problem
    with Store(tmp_path) as store:
        assert [(event.id, event.open) for event in store.history.events()] == [("a", False)]
        assert [message["type"] for message in store.drain()] == ["end"]


def test_a_run_that_cannot_write_still_alerts(tmp_path, walk_video):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)); "
    run = Run(tmp_path, walk_video, "--fast", command=[*STILLWATCH[:-1], limit + STILLWATCH[-1]]).finish()
    assert len(run.printed("start")) == len(run.printed("end")) == 1
    assert len(run.log.splitlines()) == 1


def test_a_damaged_database_is_kept_aside(tmp_path):
    (tmp_path / "events.db").write_bytes(b"not a database" * 999)
    with Store(tmp_path) as store:
        store.journal.announce(Start, "a")
    assert len(store.history.events()) == 1
    assert [path.stat().st_size for path in tmp_path.glob("damaged-*.db")] == [14 * 999]


def test_a_newer_database_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "events.db")) as connection:
        connection.execute("PRAGMA user_version = 2")
    with pytest.raises(Failure, match="newer Stillwatch"):
        Database(tmp_path)


def test_a_refinement_outlives_a_restart_until_its_verdict(tmp_path, footage):
    with Store(tmp_path) as store:
        store.record("a", footage)
        store.refinements.count_attempt(store.refinements.waiting()[0])
    with Store(tmp_path) as store:
        assert [job.attempts for job in store.refinements.waiting()] == [1]
        store.refinements.finish("a", "confirmed", "it walks", cutout_png=b"picture")
    with Store(tmp_path) as store:
        assert not store.refinements.waiting()
        (event,) = store.history.events(verdict="confirmed")
        assert (store.history.clips / event.cutout).read_bytes() == b"picture"


def test_a_clip_cut_at_any_byte_plays_or_is_removed(tmp_path, footage):
    path, packets = tmp_path / "clip.mp4", footage[1][:45]
    writer = ClipWriter(path, packets[0], 0)
    for packet in packets:
        writer.write(packet)
    growing = draft_of(path).read_bytes()
    writer.finish()
    finished = path.read_bytes()
    counts = []
    for content in [*(growing[:cut] + bytes(cut % 2 * 64) for cut in range(0, len(growing), 2111)), growing, finished]:
        path.unlink(missing_ok=True)
        draft_of(path).write_bytes(content)
        salvage(path)
        counts.append(len(read_video(path)) if path.exists() else 0)
        assert not draft_of(path).exists()
    assert counts == sorted(counts)
    assert (counts[0], counts[-2], counts[-1]) == (0, 40, 45)


@pytest.mark.parametrize("count", range(31, 41))
def test_a_clip_shows_every_frame_wherever_a_reordered_stream_is_cut(tmp_path, footage, count):
    writer = ClipWriter(tmp_path / "clip.mp4", footage[1][0], 0)
    for packet in footage[1][:count]:
        writer.write(packet)
    writer.finish()
    assert len(read_video(tmp_path / "clip.mp4")) == count


def test_the_ring_covers_its_span_from_a_keyframe_within_its_cap():
    encoding = Encoding("h264", 2, 2)
    roomy, tight = Ring(span_s=5, max_bytes=1e6), Ring(span_s=5, max_bytes=2500)
    for number in range(3, 205):
        for ring in (roomy, tight):
            ring.add(Packet(bytes(100), number / 10, number / 10, number % 10 == 0, encoding))
    assert [roomy.since(time_s)[0].show_s for time_s in (0, 16.9, 17, 99)] == [15, 16, 17, 20]
    assert (tight.since(0)[0].show_s, tight.bytes) == (18, 2500)
