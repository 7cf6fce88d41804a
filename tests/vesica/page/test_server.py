"""The page's server, as a program that is no browser meets it."""

import asyncio
import gzip
import json
import logging
from urllib.parse import urlsplit

import aiohttp
import pytest
from support.beds import until
from support.pages import served, show

from vesica.page import api, live
from vesica.page.server import serve_page

pytestmark = pytest.mark.usefixtures("scripted")

TOKEN = "sixteen-or-more-letters"
COMMANDS = "api/beds/bed-1/commands"
JSON = {"Content-Type": "application/json"}
NOTE = json.dumps({"id": "1", "command": "enter", "kind": "note", "text": "asleep"})
DATA = [
    "api/beds",
    "api/live",
    "api/beds/bed-1/trend?hours=2",
    "api/beds/bed-1/wears",
    "api/beds/bed-1/wears/1/diary",
]


@pytest.fixture
async def client():
    async with aiohttp.ClientSession() as session:
        yield session


async def answer_to(url, request):
    """The first of the answer to bytes as they are, with the connection left open."""
    reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(url).port)
    writer.write(request)
    answer = await asyncio.wait_for(reader.read(4096), 60)
    writer.close()
    return answer


async def test_it_listens_on_loopback_and_elsewhere_only_with_a_token(tmp_path):
    async with served(tmp_path) as (bedside, url):
        assert urlsplit(url).hostname == "127.0.0.1"
        with pytest.raises(ValueError, match="needs a token"):
            await serve_page([bedside.bed], host="0.0.0.0", port=0).__aenter__()
        with pytest.raises(OSError, match="choose another --http-port"):
            await serve_page([bedside.bed], port=urlsplit(url).port).__aenter__()


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.test"},
        {"Host": "localhost.rebound.test"},
        {"Host": "127.0.0.1.rebound.test"},
        {"Host": "["},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {"X-Forwarded-For": "192.0.2.1"},
    ],
    ids=str,
)
async def test_what_comes_from_elsewhere_is_refused(tmp_path, client, headers):
    async with served(tmp_path) as (bedside, url):
        assert {(await client.get(url + path, headers=headers)).status for path in DATA} == {403}
        assert (await client.post(url + COMMANDS, data=NOTE, headers=JSON | headers)).status == 403
        assert bedside.bed.diary() == []


async def test_a_token_guards_all_data_under_any_name(tmp_path, client):
    async with served(tmp_path, token=TOKEN) as (bedside, url):
        assert TOKEN not in url
        for offered in ("", "Bearer ", f"Bearer {TOKEN[:-1]}", "Bearer ü"):
            headers = {"Authorization": offered}
            assert {(await client.get(url + path, headers=headers)).status for path in DATA} == {401}
            assert (await client.post(url + COMMANDS, data=NOTE, headers=JSON | headers)).status == 401
        for disguised in (b"//api/beds", b"/%61pi/beds", b"/x/../api/beds", b"/api%2fbeds"):
            assert b"200 OK" not in await answer_to(url, b"GET %s HTTP/1.0\r\n\r\n" % disguised)
        headers = JSON | {"Authorization": f"Bearer {TOKEN}", "Host": "ward-7.test"}
        for _ in range(2):
            assert (await (await client.post(url + COMMANDS, data=NOTE, headers=headers)).json())["ok"]
        assert [entry.text for entry in bedside.bed.diary()] == ["asleep"]


async def test_every_answer_carries_the_policy(tmp_path, client):
    async with served(tmp_path) as (_, url):
        for path in ("", "main.js", "api/beds", "absent"):
            headers = (await client.get(url + path)).headers
            policy = headers["Content-Security-Policy"]
            assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
            assert "unsafe" not in policy
            assert (headers["Cache-Control"], headers["X-Content-Type-Options"]) == ("no-store", "nosniff")


async def test_bad_requests_get_their_reason(tmp_path, client):
    async def endless():
        while True:
            yield b" " * 4096

    async with served(tmp_path) as (bedside, url):
        wear = bedside.bed.status.wear
        for path, options, status, reason in [
            (COMMANDS, {"data": "{", "headers": JSON}, 400, "Invalid JSON"),
            (COMMANDS, {"data": "[" * 8000, "headers": JSON}, 400, "recursion limit"),
            (COMMANDS, {"data": b"\xff", "headers": JSON}, 400, "Invalid JSON"),
            (COMMANDS, {"json": {"id": "1", "command": "enter", "kind": "drink", "ml": -1}}, 400, "ml"),
            (COMMANDS, {"data": NOTE}, 415, "application/json"),
            (
                COMMANDS,
                {"data": gzip.compress(bytes(10**6)), "headers": JSON | {"Content-Encoding": "gzip"}},
                415,
                "plain",
            ),
            (COMMANDS, {"data": endless(), "headers": JSON}, 413, "size"),
            ("api/beds/bed-2/commands", {"data": NOTE, "headers": JSON}, 404, "no bed"),
            ("api/beds/bed-1/trend?hours=1e99", {}, 400, "hours must be"),
            ("api/beds/bed-1/wears/other/diary", {}, 400, "the recording has no wears named"),
            (f"api/beds/bed-1/wears/{wear}/diary?timezone=../x", {}, 400, "no time zone"),
        ]:
            async with client.request("POST" if options else "GET", url + path, **options) as response:
                assert response.status == status, reason
                assert reason in await response.text()
        assert bedside.bed.diary() == []


async def test_broken_requests_are_refused_unread_and_stay_out_of_the_log(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(api, "BODY_WAIT_S", 0.01)
    post = b"POST /%s HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n" % COMMANDS.encode()
    async with served(tmp_path) as (_, url):
        with caplog.at_level(logging.DEBUG):
            assert b" 413 " in await answer_to(url, post + b"Content-Length: 999999999\r\n\r\n")
            assert b" 408 " in await answer_to(url, post + b"Content-Length: 99\r\n\r\n{")
            assert b" 400 " in await answer_to(
                url, post + b"Authorization: " + TOKEN.encode() * 400 + b"\r\n\r\n"
            )
            assert b" 400 " in await answer_to(url, b"\x16\x03\x01 not HTTP\r\n\r\n")
            assert b" 404 " in await answer_to(url, b"GET /../server.py HTTP/1.0\r\nHost: localhost\r\n\r\n")
    assert TOKEN not in caplog.text
    assert not [record for record in caplog.records if record.exc_info]


async def test_a_slow_page_gets_the_newest_and_a_frozen_one_stops_counting(tmp_path, client, monkeypatch):
    async with served(tmp_path) as (bedside, url), client.ws_connect(url + "api/live") as socket:
        await socket.send_json({"audible": True})
        await socket.receive_json()
        assert bedside.bed.status.audible_page
        for ml in range(101, 150):
            await show(bedside, ml, frames=1)
        monkeypatch.setattr(live, "PATIENCE_S", 1)
        await socket.send_json({"audible": True})
        (news,) = await socket.receive_json()
        assert news["reading"]["volume_ml"] == 149
        assert "alarms" not in news and "map" not in news
        await until(lambda: not bedside.bed.status.audible_page)


@pytest.mark.parametrize(
    ("view", "code"), [("{", 1008), ('{"bed": 1}', 1008), (" " * 2000, 1009)], ids=range(3)
)
async def test_a_bad_view_closes_the_socket(tmp_path, client, view, code):
    async with served(tmp_path) as (_, url), client.ws_connect(url + "api/live") as socket:
        await socket.send_str(view)
        assert (await socket.receive()).data == code


async def test_pages_past_the_limit_are_refused(tmp_path, client, monkeypatch):
    monkeypatch.setattr(live, "MAX_PAGES", 1)
    async with served(tmp_path) as (_, url), client.ws_connect(url + "api/live"):
        with pytest.raises(aiohttp.WSServerHandshakeError, match="503"):
            await client.ws_connect(url + "api/live")
