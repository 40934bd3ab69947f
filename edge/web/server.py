"""Runs the page beside the daemon. Its threads sleep until a request comes."""

import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from waitress import create_server, wasyncore

from edge.daemon.service import Daemon
from edge.web.access import TOKEN_FILE, Access
from edge.web.address import link, listen
from edge.web.routes import application

log = logging.getLogger(__name__)

MAX_BODY_BYTES = 500_000
"""Room for the most zones with the most corners."""
LIMITS = {
    "threads": 4,
    "connection_limit": 64,
    "max_request_body_size": MAX_BODY_BYTES,
    "max_request_header_size": 32_000,
    "channel_timeout": 30,
    "asyncore_loop_timeout": 30,
    "outbuf_high_watermark": 2**40,  # clips are sent straight from their files, so a stalled player holds no thread
}
CLOSING_S = 2.0


@contextmanager
def serve(daemon: Daemon) -> Iterator[None]:
    """A page that cannot start is reported, and detection goes on without it."""
    settings = daemon.controls.settings
    web, folder = settings.web, settings.state_folder
    listener = None
    try:
        if web.enabled:
            access = Access(web, folder)
            listener = listen(web, folder)
    except OSError as error:
        log.error("the web page cannot start on %s (%s); check web.listen and the disk", web.listen, error)
    if listener is None:
        yield
        return

    port = listener.getsockname()[1]
    if web.address[1] not in (None, 0, port):
        log.warning("port %d is in use, so the web page took %d", web.address[1], port)
    if access.token and not sys.stderr.isatty():  # a log is read by more people than a terminal
        log.info("the web page is at %s and its token is in %s", link(web, port), folder / TOKEN_FILE)
    else:
        log.info("the web page is at %s", link(web, port, access.token))

    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # requests that wait their turn are no news
    channels: dict[int, Any] = {}
    server = create_server(application(daemon, access), channels, sockets=[listener], ident="Stillwatch", **LIMITS)
    thread = threading.Thread(target=server.run, name="web", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.task_dispatcher.shutdown(timeout=CLOSING_S)
        server.trigger.pull_trigger(lambda: wasyncore.close_all(channels))
        thread.join(CLOSING_S)
