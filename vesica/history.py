"""A recording as the program understands it: wears, voids and entries beside the frames and readings."""

import math

from acquisition.recording import Recording
from vesica.messages.events import Entry, Event, event_adapter
from vesica.messages.state import Wear


class History(Recording):
    def wears(self) -> list[Wear]:
        """Oldest first."""
        return [Wear.model_validate_json(document) for document in self.wear_documents()]

    def events(self, wear: str | None = None) -> list[Event]:
        """The latest revision of each event, in order of time: all of them, or one wear's."""
        return [event_adapter().validate_json(document) for document in self.event_documents(wear)]

    def entries(self, wear: str | None = None) -> list[Entry]:
        """What staff entered and did not withdraw."""
        return [event for event in self.events(wear) if isinstance(event, Entry) and not event.withdrawn]


def span(wear: Wear) -> tuple[float, float]:
    """A wear's frames and readings are those of this span."""
    return wear.started_s, math.inf if wear.ended_s is None else wear.ended_s
