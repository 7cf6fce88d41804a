"""Keeps each open page up to date over a WebSocket.

The two take turns: the page says what it shows and whether it can sound, and the daemon answers with what has
changed. So nothing queues for a slow page, every answer proves that the daemon lives, and a page that has
frozen stops counting as audible.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from aiohttp import WSCloseCode, WSMsgType, web
from pydantic import ValidationError

from reconstruction.scenes.pelvis import Pelvis
from vesica.daemon.bed import Bed
from vesica.diary.lines import Line, lines_of
from vesica.messages.base import Value, explain
from vesica.page.slices import Slicer

TURN_S = 0.2
PATIENCE_S = 10
MAX_PAGES = 100
MAX_VIEW_BYTES = 1024
ENTRY_FIELDS = {"id", "kind", "time_s", "ml", "text", "verdict", "confirmed"}


class View(Value):
    bed: str | None = None
    """The bed on show, whose map and diary are wanted."""
    alone: bool = False
    """The page neither shows nor sounds any other bed."""
    audible: bool = False


class Live:
    def __init__(self, beds: Sequence[Bed]) -> None:
        self._beds = beds
        self._sockets: set[web.WebSocketResponse] = set()

    async def serve(self, request: web.Request) -> web.WebSocketResponse:
        if len(self._sockets) >= MAX_PAGES:
            raise web.HTTPServiceUnavailable(text=f"{MAX_PAGES} pages are open already; close one")
        socket = web.WebSocketResponse(
            protocols=["vesica"], compress=False, max_msg_size=MAX_VIEW_BYTES, timeout=0.5
        )
        self._sockets.add(socket)
        try:
            await socket.prepare(request)
            with suppress(TimeoutError, ConnectionError):
                await self._take_turns(socket)
        finally:
            self._sockets.remove(socket)
            for bed in self._beds:
                bed.set_audible(id(socket), False)
        return socket

    async def close(self, _: web.Application) -> None:
        open_sockets = [socket for socket in self._sockets if socket.prepared]
        await asyncio.gather(*(each.close(code=WSCloseCode.GOING_AWAY, drain=False) for each in open_sockets))

    async def _take_turns(self, socket: web.WebSocketResponse) -> None:
        news = News()
        while True:
            async with asyncio.timeout(PATIENCE_S):
                if (message := await socket.receive()).type is not WSMsgType.TEXT:
                    return
                try:
                    view = View.model_validate_json(message.data)
                except ValidationError as error:
                    reason = explain(error).encode("ascii", "replace")[:120]
                    await socket.close(code=WSCloseCode.POLICY_VIOLATION, message=reason)
                    return
                heard = [bed for bed in self._beds if bed.name == view.bed or not view.alone]
                for bed in self._beds:
                    bed.set_audible(id(socket), view.audible and bed in heard)
                await socket.send_json([news.of(bed, shown=bed.name == view.bed) for bed in heard])
            await asyncio.sleep(TURN_S)


class News:
    """What one page has not yet been told."""

    def __init__(self) -> None:
        self._told: dict[tuple[str, str], object] = {}
        self._slicers: dict[Bed, Slicer] = {}

    def of(self, bed: Bed, shown: bool) -> dict[str, Any]:
        news: dict[str, Any] = {"name": bed.name}
        for payload in (bed.status, bed.reading, bed.alarms):
            if payload and self._is_new(bed, payload.topic, payload):
                news[payload.topic] = payload.model_dump()
        if self._is_new(bed, "scene", bed.grid.id):
            news["scene"] = _scene(bed)
        if shown and self._is_new(bed, "diary", diary := bed.diary()):
            news["diary"] = [_line(line) for line in lines_of(diary)]
        if shown and self._is_new(bed, "map", latest := bed.map):
            if bed not in self._slicers:
                self._slicers[bed] = Slicer(bed.model.grid, bed.model.scene.has_person)
            slices = self._slicers[bed].cut(latest.decode() if latest else None)
            news["map"] = {
                "wear": latest and latest.wear,
                "time_s": latest and latest.time_s,
                "slices": slices,
            }
        return news

    def _is_new(self, bed: Bed, topic: str, value: object) -> bool:
        key = bed.name, topic
        is_new = key not in self._told or self._told[key] != value
        self._told[key] = value
        return is_new


def _scene(bed: Bed) -> dict[str, Any]:
    scene = bed.model.scene
    facts = {"name": scene.name, "has_person": scene.has_person, "covers_children": scene.covers_children}
    return facts | ({"electrodes_mm": scene.domain.electrodes_mm} if isinstance(scene.domain, Pelvis) else {})


def _line(line: Line) -> dict[str, Any]:
    return {
        "time_s": line.time_s,
        "kind": line.kind,
        "remark": line.remark,
        "void": line.void and line.void.model_dump(include={"duration_s", "voided_ml", "residual_ml"}),
        "entry": line.entry and line.entry.model_dump(include=ENTRY_FIELDS),
    }
