"""What the page can ask for, and the checks that every request passes first."""

from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import parse_qs, quote, unquote

import msgspec
from bottle import Bottle, HTTPError, HTTPResponse, request, response, static_file
from msgspec import Meta, Struct

from edge.daemon.service import Daemon
from edge.errors import Failure, UsageError
from edge.web.access import Access
from edge.web.pictures import Pictures

STATIC = Path(__file__).parent / "static"
PUBLIC = ("/page.css", "/icon.svg")
"""All that the form which asks for the token needs."""
SAFETY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
}
COOKIE_LIFE_S = 365 * 86400
PAGE_LENGTH = 24
SHAPES = ("zones", "lines", "ignore")
TABLE_OF = {"armed": "camera", "sensitivity": "detection"}
"""With the shapes, these are all the settings that the page may see or change."""


class EventQuery(Struct):
    before: Annotated[int, Meta(ge=0, le=2**62)] | None = None
    verdict: Literal["confirmed", "rejected", "unsure"] | None = None


def application(daemon: Daemon, access: Access) -> Bottle:
    app, pictures, history = Bottle(autojson=False), Pictures(daemon.live), daemon.history
    app.add_hook("before_request", lambda: _admit(access))
    app.add_hook("after_request", lambda: response.headers.update(SAFETY_HEADERS))
    app.default_error_handler = _plain_error
    app.install(_reporting_failures)

    @app.get("/")
    @app.get(r"/<name:re:[a-z]+\.(?:css|js|svg)>")
    def static(name: str = "index.html") -> HTTPResponse:
        return static_file(name, STATIC)

    @app.get("/api/live")
    def live() -> bytes:
        response.content_type = "application/json"
        return pictures.next()

    @app.get("/api/state")
    def state() -> bytes:
        settings = daemon.controls.settings
        shown = {kind: getattr(settings, kind) for kind in SHAPES}
        shown |= {key: getattr(getattr(settings, table), key) for key, table in TABLE_OF.items()}
        return _json({"settings": shown, "status": daemon.status()})

    @app.patch("/api/settings")
    def change() -> bytes:
        if request.content_type.partition(";")[0] != "application/json":
            raise HTTPError(415, "send application/json")
        changes: dict[str, Any] = {}
        for key, value in msgspec.json.decode(request.body.read(), type=dict[str, Any]).items():
            if key not in (*SHAPES, *TABLE_OF):
                raise UsageError(f"{key} cannot be changed here")
            changes |= {key: value} if key in SHAPES else {TABLE_OF[key]: {key: value}}
        if not daemon.controls.change(changes):
            raise HTTPError(507, "The change applies now, but the disk failed: it will be lost at the next start.")
        return state()

    @app.get("/api/events")
    def events() -> bytes:
        query = msgspec.convert(dict(request.query), EventQuery, strict=False)
        found = history.events(before=query.before, verdict=query.verdict, limit=PAGE_LENGTH + 1)
        listed = [msgspec.structs.asdict(event) | {"paths": history.paths(event.id)} for event in found[:PAGE_LENGTH]]
        return _json({"events": listed, "more": len(found) > PAGE_LENGTH})

    @app.get("/api/events/<event_id>/<kind:re:clip|snapshot|cutout>")
    def recording(event_id: str, kind: str) -> HTTPResponse:
        # The request only picks an event. The file's name comes from the database.
        name = getattr(history.event(event_id), kind, None)
        if name is None:
            raise HTTPError(404, f"there is no such {kind}")
        return _stored_file(history.clips, name)

    return app


def _admit(access: Access) -> None:
    header = request.headers.raw  # undecoded, so that no bytes in one can raise
    host, origin = header("Host", ""), header("Origin")
    if not access.knows_host(host):
        raise HTTPError(403, "this host name is not known here; if it is yours, add it to web.hosts")
    embedded = header("Sec-Fetch-Dest", "document") != "document"
    foreign = header("Sec-Fetch-Site") in ("cross-site", "same-site")
    if (origin is not None and not access.knows_origin(origin, host)) or (embedded and foreign):
        raise HTTPError(403, "other sites may not use this page")
    query = parse_qs(request.query_string)
    if access.token and request.path == "/" and access.accepts(query.get("token", [""])[0].strip()):
        cookie = f"{access.cookie}={quote(access.token)}; Max-Age={COOKIE_LIFE_S}; Path=/; HttpOnly; SameSite=Lax"
        raise HTTPResponse("", 303, {"Location": "./", "Set-Cookie": cookie})  # takes the token out of the address bar
    # Other programs on the device share its cookies, and Python's parser gives up on theirs.
    remembered = unquote(header("Cookie", "").partition(f"{access.cookie}=")[2].partition(";")[0])
    bearer = header("Authorization", "").removeprefix("Bearer ")
    if request.path in PUBLIC or access.accepts(bearer) or access.accepts(remembered):
        return
    if request.path == "/":
        raise HTTPResponse((STATIC / "locked.html").read_bytes(), 401, {"WWW-Authenticate": "Bearer"})
    raise HTTPError(401, "this needs the camera's token", **{"WWW-Authenticate": "Bearer"})


def _stored_file(folder: Path, name: str) -> HTTPResponse:
    path = folder / name
    if path.resolve().parent != folder.resolve():
        raise HTTPError(404, "there is no such file")
    answer = static_file(name, folder)
    if answer.status_code == 206 and request.method == "GET":
        # Bottle would copy the range through memory. Given a file, Waitress sends it as the viewer takes it.
        answer.body.close()
        answer.body = path.open("rb")
        answer.body.seek(int(answer.headers["Content-Range"].split()[1].partition("-")[0]))
    return answer


def _json(value: object) -> bytes:
    response.content_type = "application/json"
    return msgspec.json.encode(value)


def _plain_error(error: HTTPError) -> str:
    response.content_type = "text/plain; charset=utf-8"
    return str(error.body)


def _reporting_failures(route: Any) -> Any:
    def guarded(**arguments: str) -> Any:
        try:
            return route(**arguments)
        except (UsageError, msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise HTTPError(400, str(error)) from None
        except Failure as failure:
            raise HTTPError(503, str(failure)) from None

    return guarded
