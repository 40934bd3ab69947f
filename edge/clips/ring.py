"""The last seconds of encoded video, always beginning at a keyframe."""

from collections import deque

from edge.sources.packets import Packet


class Ring:
    def __init__(self, span_s: float, max_bytes: float) -> None:
        self._span_s = span_s
        self._max_bytes = max_bytes
        self._groups: deque[list[Packet]] = deque()
        self.bytes = 0

    @property
    def newest(self) -> Packet | None:
        return self._groups[-1][-1] if self._groups else None

    def add(self, packet: Packet) -> None:
        groups = self._groups
        if groups and packet.encoding is not groups[-1][0].encoding:  # another connection
            self.keep_groups(0)
        if packet.keyframe:
            groups.append([packet])
            while len(groups) > 1 and groups[1][0].show_s <= packet.show_s - self._span_s:
                self.keep_groups(len(groups) - 1)
        elif groups:
            groups[-1].append(packet)
        else:
            return
        self.bytes += len(packet.data)
        while self.bytes > self._max_bytes:
            self.keep_groups(len(groups) - 1)

    def keep_groups(self, count: int) -> None:
        """Forget all but the newest `count` keyframes and the packets that follow them."""
        while len(self._groups) > count:
            self.bytes -= sum(len(packet.data) for packet in self._groups.popleft())

    def since(self, time_s: float) -> list[Packet]:
        """From the last keyframe at or before that time, or else from the oldest."""
        groups = list(self._groups)
        first = max((number for number, group in enumerate(groups) if group[0].show_s <= time_s), default=0)
        return [packet for group in groups[first:] for packet in group]
