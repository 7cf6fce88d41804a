"""What a real browser lets another website do, and how the page gets its token."""

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from playwright.async_api import expect
from support.pages import enter, fill, served

pytestmark = [pytest.mark.asyncio(loop_scope="module"), pytest.mark.usefixtures("scripted")]

TRY_EVERYTHING = """async (url) => {
  const worked = [];
  const attempt = (name, promise) => promise.then((ok) => ok && worked.push(name), () => {});
  const body = JSON.stringify({ id: "x", command: "enter", kind: "note", text: "from outside" });
  const commands = `${url}api/beds/bed-1/commands`;
  const ok = (response) => response.ok;
  await attempt("read", fetch(`${url}api/beds/bed-1/wears`).then(ok));
  await attempt("post", fetch(commands, { method: "POST", mode: "no-cors", body }).then(ok));
  const headers = { "Content-Type": "application/json" };
  await attempt("command", fetch(commands, { method: "POST", headers, body }).then(ok));
  await attempt("socket", new Promise((open, failed) => {
    Object.assign(new WebSocket(`${url.replace("http", "ws")}api/live`), { onopen: open, onerror: failed });
  }));
  return worked;
}"""


async def other_website(_):
    return web.Response(text="<p>Another website", content_type="text/html")


async def test_only_the_page_itself_can_read_and_command(browser, tmp_path):
    tab = await browser.new_page()
    async with served(tmp_path) as (bedside, url), RawTestServer(other_website) as other:
        await tab.goto(str(other.make_url("/")))
        assert await tab.evaluate(TRY_EVERYTHING, url) == []
        await tab.set_content(f'<iframe src="{url}"></iframe>')
        assert await tab.frames[1].locator("#volume").count() == 0
        assert bedside.bed.diary() == []

        await tab.goto(url)
        assert await tab.evaluate(TRY_EVERYTHING, url) == ["read", "command", "socket"]
    await tab.close()


async def test_a_website_whose_name_comes_to_lead_here_gets_nothing(browser, tmp_path):
    tab = await browser.new_page()
    async with RawTestServer(other_website) as other:
        port = other.port
        await tab.goto(rebound := f"http://rebound.test:{port}/")
    async with served(tmp_path, port=port) as (bedside, _):
        assert await tab.evaluate("fetch('/api/beds').then(response => response.status)") == 403
        assert await tab.evaluate(TRY_EVERYTHING, rebound) == []
        assert bedside.bed.diary() == []
    await tab.close()


async def test_the_page_asks_for_the_token_once(page, tmp_path):
    token = "ward 7: (über) 100% secret"
    async with served(tmp_path, token=token) as (_, url):
        await page.goto(url)
        await fill(page, {"Access token": "a guess"}, press="Open", closes=False)
        await expect(page.locator("dialog[open] .error")).to_contain_text("not this monitor’s token")
        await expect(page.locator("#bed")).to_be_hidden()
        await fill(page, {"Access token": token}, press="Open")
        await expect(page.locator("#volume")).to_have_text("100")
        await page.reload()
        await enter(page, "Drink", {"Volume in mL": 50})
        assert await page.context.cookies() == []
