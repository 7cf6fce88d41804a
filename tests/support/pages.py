"""Uses the page as a nurse does, and listens to what comes out of its speaker."""

import asyncio
from contextlib import asynccontextmanager

from playwright.async_api import expect
from support.beds import Bedside
from support.scripted import MODEL, scripted_ohm

from vesica.page.server import serve_page

MARKUP = '<img src=x onerror="document.title=1"></td></script>'

_MICROPHONE = """
const connect = AudioNode.prototype.connect;
AudioNode.prototype.connect = function (target) {
  window.ear ??= new AnalyserNode(this.context, { fftSize: 16384, smoothingTimeConstant: 0 });
  connect.call(this, window.ear);
  return connect.call(this, target);
};
window.pitch = () => {
  if (!window.ear) return null;
  const levels = new Float32Array(ear.frequencyBinCount);
  ear.getFloatFrequencyData(levels);
  const loudest = Math.max(...levels);
  return loudest > -50 ? levels.indexOf(loudest) * ear.context.sampleRate / ear.fftSize : null;
};
"""


async def listen(page):
    """Call it before the page loads."""
    await page.add_init_script(_MICROPHONE)


async def hear(page, pitch_hz):
    async with asyncio.timeout(60):
        while abs((await page.evaluate("pitch()") or 0) - pitch_hz) > 15:
            await asyncio.sleep(0.05)


@asynccontextmanager
async def served(tmp_path, port=0, **options):
    """A scripted bed at 100 mL, and its page's address."""
    async with (
        Bedside(MODEL, tmp_path / "data") as bedside,
        serve_page([bedside.bed], port=port, **options) as url,
    ):
        await show(bedside, 100)
        yield bedside, url


async def show(bedside, *args, frames=3, **kwargs):
    """Three frames last long enough to raise or clear most alarms."""
    for _ in range(frames):
        await bedside.frame(scripted_ohm(*args, **kwargs))


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def alarm(page, kind):
    return page.locator(f"[data-alarm={kind}]")


async def fill(page, fields, press="Save", closes=True):
    """Fill in the open dialog by its labels."""
    dialog = page.locator("dialog[open]")
    for label, value in fields.items():
        field = dialog.locator("input, textarea").and_(page.get_by_label(label))
        await (field.check() if value is True else field.fill(str(value)))
    await button(dialog, press).click()
    if closes:
        await expect(dialog).to_have_count(0)


async def enter(page, kind, fields, **options):
    await button(page.locator("#add"), kind).click()
    await fill(page, fields, **options)


async def table_rows(page, name):
    rows = page.locator(f"table.{name} tbody tr")
    return await rows.evaluate_all("rows => rows.map(row => [...row.cells].map(cell => cell.textContent))")
