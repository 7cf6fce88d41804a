import pytest
import pytest_asyncio
from playwright.async_api import async_playwright, expect
from support.scripted import use_scripted_tracker

OFF_THE_NETWORK = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP rebound.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture
def scripted(monkeypatch):
    use_scripted_tracker(monkeypatch)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser(program):
    expect.set_options(timeout=60_000)
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program("chromium"), args=OFF_THE_NETWORK)
        yield browser
        await browser.close()


@pytest_asyncio.fixture(loop_scope="module")
async def page(browser):
    """A test fails if its page throws, breaks its security policy, or asks another host for anything."""
    context = await browser.new_context(viewport={"width": 1280, "height": 800}, timezone_id="Europe/Berlin")
    context.set_default_timeout(60_000)
    page, faults = await context.new_page(), []
    page.on("pageerror", faults.append)
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    page.on("request", lambda asked: "//127.0.0.1:" not in asked.url and faults.append(asked.url))
    yield page
    await context.close()
    assert not faults
