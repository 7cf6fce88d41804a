"""The latest of everything that a bed says, and the feeds of those who listen."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from reconstruction.model import Model
from vesica.daemon.feed import Feed
from vesica.messages.base import Payload
from vesica.messages.events import AlarmEvent, Happening, VoidEvent, WearEvent
from vesica.messages.state import Grid
from vesica.monitor.journal import make_id

log = logging.getLogger("vesica")


class Board:
    def __init__(self) -> None:
        self.latest: dict[str, Payload] = {}
        self.outbox = Feed()
        """The broker's feed. It outlives connections, so events wait in it."""
        self._feeds = [self.outbox]

    def post(self, payload: Payload) -> None:
        if isinstance(payload, Happening):
            _log(payload)
        else:
            self.latest[payload.topic] = payload
        for feed in self._feeds:
            feed.put(payload)

    @contextmanager
    def subscribe(self) -> Iterator[Feed]:
        self._feeds.append(feed := Feed())
        for payload in self.latest.values():
            feed.put(payload)
        try:
            yield feed
        finally:
            self._feeds.remove(feed)


@cache
def grid_of(model: Model) -> Grid:
    """Without its bed and time. Beds that share a model share these lists."""
    centres_mm, sizes = model.grid.centres_mm, model.grid.sizes
    return Grid(
        bed="",
        wear=None,
        seq=1,
        time_s=0,
        simulated=False,
        id=make_id(centres_mm.tobytes(), sizes.tobytes()),
        scene=model.scene.name,
        has_person=model.scene.has_person,
        centres_mm=centres_mm.astype(float).round(2).tolist(),
        spacing_mm=model.grid.spacing_mm,
        sizes=sizes.astype(float).round(2).tolist(),
    )


def _log(event: Happening) -> None:
    """Logs hold nothing that staff typed."""
    name = f"{event.bed} (simulated)" if event.simulated else event.bed
    if isinstance(event, AlarmEvent):
        log.info("%s: alarm %s%s", name, event.change, f": {event.message}" if event.message else "")
    elif isinstance(event, WearEvent):
        log.info("%s: wear %s %s", name, event.wear, event.change.replace("_", " "))
    elif isinstance(event, VoidEvent) and event.revision == 1:
        log.info("%s: void seen", name)
