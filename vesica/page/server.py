"""Serves the page for as long as the daemon runs."""

import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler

from vesica.daemon.bed import Bed
from vesica.daemon.settings import HTTP_PORT, is_loopback
from vesica.messages.commands import MAX_COMMAND_BYTES
from vesica.page.api import Api
from vesica.page.guard import add_policy, guard
from vesica.page.live import Live

STATIC = Path(__file__).with_name("static")
# Not from the system's table, which on Windows can call a script plain text.
CONTENT_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
IDLE_S = 20

log = logging.getLogger("vesica.page")
# The sender of a malformed request gets the reason. The log does not, because it may quote a token.
log.addFilter(lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError)))


@asynccontextmanager
async def serve_page(
    beds: Sequence[Bed], host: str = "127.0.0.1", port: int = HTTP_PORT, token: str | None = None
) -> AsyncIterator[str]:
    """Yield the page's address. Port 0 takes any that is free."""
    if not token and not is_loopback(host):
        raise ValueError(f"others could reach the page on {host}, so it needs a token; give --http-token")
    runner = web.AppRunner(
        _application(beds, token),
        access_log=None,
        logger=log,
        auto_decompress=False,
        keepalive_timeout=IDLE_S,
        shutdown_timeout=1,
    )
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            cause = str(error.strerror).rpartition(": ")[2]
            raise OSError(
                f"the page cannot listen on {host} port {port} ({cause}); choose another --http-port or host"
            ) from None
        name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        yield f"http://{f'[{name}]' if ':' in name else name}:{runner.addresses[0][1]}/"
    finally:
        await runner.cleanup()


def _application(beds: Sequence[Bed], token: str | None) -> web.Application:
    api, live = Api(beds), Live(beds)
    app = web.Application(middlewares=[guard(token)], client_max_size=MAX_COMMAND_BYTES + 1)
    app.on_response_prepare.append(add_policy)
    app.on_shutdown.append(live.close)
    app.add_routes(
        [
            web.get("/api/beds", api.beds),
            web.get("/api/beds/{bed}/trend", api.trend),
            web.get("/api/beds/{bed}/wears", api.wears),
            web.get("/api/beds/{bed}/wears/{wear}/diary", api.diary),
            web.post("/api/beds/{bed}/commands", api.command),
            web.get("/api/live", live.serve),
        ]
    )
    for path in STATIC.rglob("*"):
        if path.suffix in CONTENT_TYPES:
            route = "/" + path.relative_to(STATIC).as_posix().removesuffix("index.html")
            app.router.add_get(route, _file(path))
    return app


def _file(path: Path) -> Handler:
    """Read now, so that an upgrade on the disk cannot give this daemon another release's page."""
    body = path.read_bytes()

    async def send(_: web.Request) -> web.Response:
        return web.Response(body=body, content_type=CONTENT_TYPES[path.suffix], charset="utf-8")

    return send
