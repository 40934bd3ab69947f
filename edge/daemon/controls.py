"""Settings that change while the daemon runs."""

import logging
import threading
from collections.abc import Callable
from typing import Any

from edge.errors import Failure
from edge.settings import Settings
from edge.settings.changes import changed, store

log = logging.getLogger(__name__)


class Controls:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.listeners: list[Callable[[Settings], None]] = []
        """Called after each change, on the thread that made it."""
        self._folder = settings.state_folder
        self._lock = threading.Lock()

    def change(self, changes: dict[str, Any]) -> bool:
        """Change detection, zones, lines, ignore or camera.armed from the next frame on. Raises `UsageError`.

        Returns False if the disk failed, so that the change holds only until the next start.
        """
        with self._lock:
            settings = changed(self.settings, changes)
            if settings == self.settings:
                return True
            self.settings = settings
            for listener in self.listeners:
                listener(settings)
            try:
                store(self._folder, changes)
            except (OSError, Failure) as error:
                log.warning("a change of settings could not be saved (%s), and lasts until the next start", error)
                return False
            return True
