"""Who may ask.

The page's files hold no data, and all data lies under /api. There are no cookies, so a browser never adds
credentials to another website's request. With a token, the page keeps it and sends it itself. Without one,
the request must name this computer, which defeats a website that points its own name here (DNS rebinding).
"""

import hmac
from urllib.parse import unquote, urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from vesica.daemon.settings import is_loopback
from vesica.diary.printable import STYLE_SOURCE
from vesica.messages.commands import MAX_COMMAND_BYTES

POLICY = {
    # A diary that the page opens inherits this policy, hence its style.
    "Content-Security-Policy": f"default-src 'none'; script-src 'self'; style-src 'self' {STYLE_SOURCE}; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Server": "Vesica",
    "X-Content-Type-Options": "nosniff",
}


async def add_policy(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(POLICY)


def guard(token: str | None) -> Middleware:
    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not token and not _is_local(request):
            raise web.HTTPForbidden(text="without --http-token, the page answers only as localhost")
        if request.path.startswith("/api/"):
            if not _is_own_page(request):
                raise web.HTTPForbidden(text="another website may not use this monitor")
            if token and not hmac.compare_digest(_offered_token(request), token.encode()):
                raise web.HTTPUnauthorized(
                    text="the access token is missing or wrong", headers={"WWW-Authenticate": "Bearer"}
                )
        if (size := request.content_length or 0) > MAX_COMMAND_BYTES:
            raise web.HTTPRequestEntityTooLarge(MAX_COMMAND_BYTES, size)
        return await handler(request)

    return check


def _is_local(request: web.Request) -> bool:
    """A proxy on this computer brings others' requests."""
    if "Forwarded" in request.headers or "X-Forwarded-For" in request.headers:
        return False
    try:
        return is_loopback(urlsplit(f"//{request.headers.get('Host', '')}").hostname or "")
    except ValueError:
        return False


def _is_own_page(request: web.Request) -> bool:
    """Browsers say where a request comes from. Other programs say nothing."""
    headers = request.headers
    own_origins = (None, *(f"{scheme}://{headers.get('Host')}" for scheme in ("http", "https")))
    return headers.get("Origin") in own_origins and headers.get("Sec-Fetch-Site", "none") in (
        "none",
        "same-origin",
    )


def _offered_token(request: web.Request) -> bytes:
    """A browser cannot give a WebSocket headers, so there the token travels as a subprotocol."""
    bearer = request.headers.get("Authorization", "").partition("Bearer ")[2]
    subprotocol = request.headers.get("Sec-WebSocket-Protocol", "").partition("token.")[2]
    return unquote(bearer or subprotocol).encode(errors="replace")
