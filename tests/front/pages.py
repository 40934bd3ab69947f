"""A running daemon with its page."""

import http.client
import json
from contextlib import closing, contextmanager
from typing import NamedTuple

from tests.support.running import Run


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
