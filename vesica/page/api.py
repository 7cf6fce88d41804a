"""What the page asks for now and then: the past, and commands."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from aiohttp import web

from vesica.daemon.bed import Bed
from vesica.diary.diary import Diary
from vesica.diary.printable import printable
from vesica.history import History

TREND_HOURS = ("2", "6", "12", "24")
BODY_WAIT_S = 5


class Api:
    def __init__(self, beds: Sequence[Bed]) -> None:
        self._beds = beds
        self._printing = asyncio.Lock()

    async def beds(self, _: web.Request) -> web.Response:
        return web.json_response([bed.name for bed in self._beds])

    async def trend(self, request: web.Request) -> web.Response:
        bed = self._bed(request)
        if (hours := request.query.get("hours")) not in TREND_HOURS:
            raise web.HTTPBadRequest(text=f"hours must be one of {', '.join(TREND_HOURS)}")
        wear, now_s = bed.status.wear, bed.source.now_s()
        readings = await bed.trend(now_s - 3600 * int(hours), now_s + 1)
        return web.json_response({"wear": wear, "readings": [reading._asdict() for reading in readings]})

    async def wears(self, request: web.Request) -> web.Response:
        return web.json_response([wear.model_dump() for wear in await self._bed(request).wears()])

    async def diary(self, request: web.Request) -> web.Response:
        if (path := self._bed(request).recording_path) is None:
            raise web.HTTPNotFound(text="this bed has no recording yet")
        wear, zone = request.match_info["wear"], request.query.get("timezone")
        async with self._printing:  # one at a time leaves the beds their threads
            try:
                html = await asyncio.to_thread(_print, path, wear, zone)
            except (ValueError, OSError) as error:
                raise web.HTTPBadRequest(text=str(error).replace(str(path), "the recording")) from None
        return web.Response(text=html, content_type="text/html")

    async def command(self, request: web.Request) -> web.Response:
        bed = self._bed(request)
        if request.content_type != "application/json" or "Content-Encoding" in request.headers:
            raise web.HTTPUnsupportedMediaType(text="send a command as plain application/json")
        try:
            body = await asyncio.wait_for(request.read(), BODY_WAIT_S)
        except (TimeoutError, ConnectionError, web.RequestPayloadError):
            raise web.HTTPRequestTimeout(text="the command did not arrive whole") from None
        reply = await bed.submit(body)
        return web.json_response(text=reply.model_dump_json(), status=200 if reply.ok else 400)

    def _bed(self, request: web.Request) -> Bed:
        for bed in self._beds:
            if bed.name == request.match_info["bed"]:
                return bed
        raise web.HTTPNotFound(text="there is no bed of that name")


def _print(path: Path, wear: str, zone: str | None) -> str:
    with History(path) as history:
        return printable(Diary(history, wear, zone))
