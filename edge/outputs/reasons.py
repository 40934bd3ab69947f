"""The debug log's account of candidates that raised no alert."""

import logging
from collections.abc import Iterable

from core.results import Track

log = logging.getLogger(__name__)


class ReasonLog:
    """Logs each candidate once, when it vanishes without having alerted."""

    def __init__(self) -> None:
        self._tracks: dict[int, Track] = {}

    def write(self, tracks: Iterable[Track], time_s: float) -> None:
        if not log.isEnabledFor(logging.DEBUG):
            return
        before, self._tracks = self._tracks, {track.id: track for track in tracks}
        for track in before.values():
            if track.id not in self._tracks and not track.confirmed:
                x, y = track.ellipse[:2]
                log.debug(
                    "%.2f s: candidate %d at %.2f, %.2f raised no alert: %s", time_s, track.id, x, y, track.reason
                )
