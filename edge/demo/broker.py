"""An MQTT broker inside this process, on loopback, so that the demonstration needs no other program."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from edge.errors import Failure

HOST = "127.0.0.1"
PATIENCE_S = 30.0


@contextmanager
def embedded_broker() -> Iterator[int]:
    """Yields its port. It speaks MQTT 3.1.1."""
    try:
        from amqtt.broker import Broker
    except ImportError:
        raise Failure("the demo needs amqtt for its broker; run tools/demo, or `pip install amqtt`") from None
    for name in ("amqtt", "transitions"):
        logging.getLogger(name).setLevel(logging.ERROR)
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]

    async def start() -> Broker:
        plugins = {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}}
        broker = Broker({"listeners": {"default": {"type": "tcp", "bind": f"{HOST}:{port}"}}, "plugins": plugins})
        await broker.start()
        return broker

    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name="broker", daemon=True)
    thread.start()
    broker = asyncio.run_coroutine_threadsafe(start(), loop).result(PATIENCE_S)
    try:
        yield port
    finally:
        asyncio.run_coroutine_threadsafe(broker.shutdown(), loop).result(PATIENCE_S)
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
