"""A running daemon with its page, and a history filled without one."""

import http.client
import json
import sqlite3
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from edge.messages import rfc3339
from edge.store.schema import FILE_NAME, TABLES
from tests.support.running import Run

FIRST_EVENT = datetime(2027, 1, 1, tzinfo=UTC)


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self):
        assert self.status == 200, self.body
        return json.loads(self.body)


class Page:
    def __init__(self, run):
        self.run = run
        run.wait_until(lambda: "the web page is at" in run.log)
        self.port = int((run.state / "web-port").read_text())
        self.url = f"http://127.0.0.1:{self.port}/"

    def ask(self, path, method="GET", body=None, **headers):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, path, body, {name.replace("_", "-"): text for name, text in headers.items()})
            answer = connection.getresponse()
            return Reply(answer.status, answer.headers, answer.read())

    def change(self, changes, **headers):
        return self.ask("/api/settings", "PATCH", json.dumps(changes), **{"Content_Type": "application/json"} | headers)

    def settings(self):
        return self.ask("/api/state").json()["settings"]

    def status(self):
        return self.ask("/api/state").json()["status"]


@contextmanager
def serving(folder, source, *arguments, **settings):
    folder.mkdir(exist_ok=True)
    with Run(folder, source, *arguments, **{"web__enabled": True, "web__listen": "127.0.0.1:0"} | settings) as run:
        yield Page(run)


def fill_history(folder, count):
    """One event a minute. Every third is confirmed, and every tenth entered the zone `porch`."""
    folder.mkdir(parents=True, exist_ok=True)
    numbers = range(1, count + 1)
    with closing(sqlite3.connect(folder / FILE_NAME)) as database, database:
        database.executescript(TABLES)
        database.executemany(
            "INSERT INTO events (number, id, kind, time, steady_s, open, duration_s, reason, verdict)"
            " VALUES (?, ?, 'motion', ?, 0, 0, 4.5, 'moved', ?)",
            (
                (n, f"event{n}", rfc3339(FIRST_EVENT + timedelta(minutes=n)), "rejected" if n % 3 else "confirmed")
                for n in numbers
            ),
        )
        database.executemany("INSERT INTO places VALUES (?, 'porch')", ([f"event{n}"] for n in numbers[9::10]))
