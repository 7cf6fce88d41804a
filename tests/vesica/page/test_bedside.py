"""The page in Chromium, on beds whose readings the test dictates."""

import asyncio
import re
from contextlib import AsyncExitStack

import pytest
from playwright.async_api import expect
from support.beds import EVENING_S, Bedside, until
from support.pages import MARKUP, alarm, button, enter, fill, hear, listen, served, show
from support.scripted import MODEL

from reconstruction.tracking.values import Reason
from vesica.page.server import serve_page

pytestmark = [pytest.mark.asyncio(loop_scope="module"), pytest.mark.usefixtures("scripted")]


async def test_a_volume_gives_way_to_the_reason_for_none(page, tmp_path):
    async with served(tmp_path) as (bedside, url):
        await page.goto(url)
        await show(bedside, 324, spread_ml=31)
        await expect(page.locator("#volume")).to_have_text("320")
        await expect(page.locator("#interval")).to_contain_text("290–360 mL")
        await expect(page.locator("#facts dd")).to_have_text(["≈ 1 h 30 min", "120 mL/h", "None seen"])
        await expect(page.locator("canvas:not(.absent)")).to_have_count(3)

        await show(bedside, 324, reason=Reason.MOVEMENT, frames=20)
        await expect(page.locator("#interval")).to_contain_text("The wearer is moving")
        await expect(page.locator("#volume")).to_have_text("– – –")
        await expect(page.locator("canvas.absent")).to_have_count(3)
        await expect(page.locator("#gauge .level")).to_have_count(0)

        await show(bedside, 330, frames=9)
        await button(page, "2 h").click()
        await expect(page.locator("#trend .line")).to_have_count(2)
        await expect(page.locator("#trend .gap")).to_have_count(1)

        await bedside.unplug(for_s=40)
        await expect(page.locator("#health")).to_contain_text("No scanner, last frame 40 s ago")
        await expect(page.locator("#interval")).to_contain_text("It was unplugged")
        await expect(page.locator("#contact")).to_have_text("Contact unknown")


async def test_entries_can_be_made_and_mended_and_stay_text(page, tmp_path):
    async with served(tmp_path) as (bedside, url):
        await page.goto(url)
        lines, dialog = page.locator("#diary button"), page.locator("dialog[open]")
        await enter(page, "Drink", {"Volume in mL": 200, "When": "2027-01-01T22:30"})
        await enter(page, "Leak", {"Note": MARKUP})
        await expect(lines).to_have_text([f"23:00Leak {MARKUP}", "22:30Drink 200 mL"])

        await enter(page, "Volume", {"Volume in mL": 1500}, closes=False)
        await expect(dialog).to_contain_text("1500 mL is far from the monitor’s estimate")
        await fill(page, {"Volume in mL": 150})
        await show(bedside, 100)
        await expect(page.locator("#volume")).to_have_text("150")

        await enter(page, "Note", {"Note": "asleep", "When": "2027-01-02T22:30"}, closes=False)
        await expect(dialog.get_by_role("alert")).to_contain_text("yet to come")
        await button(dialog, "Cancel").click()

        await lines.filter(has_text="Drink").click()
        await button(dialog, "Withdraw entry").click()
        await expect(lines).to_have_count(2)
        drink, leak, volume = bedside.bed.diary()
        assert (drink.time_s, drink.withdrawn) == (EVENING_S - 1800, True)
        assert (leak.text, volume.ml, volume.verdict, volume.revision) == (MARKUP, 150, "used", 2)


async def test_a_void_that_only_staff_saw_shows_its_confirmation_and_can_lose_it(page, tmp_path):
    async with served(tmp_path) as (bedside, url):
        await page.goto(url)
        line, dialog = page.locator("#diary button"), page.locator("dialog[open]")
        await enter(page, "Void", {"Volume in mL": 300})
        await line.click()
        await expect(dialog).to_contain_text("has not calibrated")
        await fill(page, {"figure is right": True, "Note": "in the toilet"})
        await line.filter(has_text="toilet").click()
        await expect(dialog).to_contain_text("saw no void then. It is in the diary, and confirmed")
        await fill(page, {"Note": "in the bathroom"})
        assert bedside.bed.diary()[0].confirmed
        await line.filter(has_text="bathroom").click()
        await fill(page, {"Volume in mL": 3000})
        assert [(entry.ml, entry.confirmed) for entry in bedside.bed.diary()] == [(3000, False)]


async def test_limits_pause_and_a_latched_alarm(page, tmp_path):
    async with served(tmp_path) as (bedside, url):
        await page.goto(url)
        await button(page, "Limits").click()
        await fill(page, {"Full from": 300}, closes=False)
        await expect(page.locator("dialog[open] .error")).to_contain_text("must be below the full limit")
        await show(bedside, 520)
        await expect(page.locator("dialog[open]")).to_contain_text("!!! Bladder full")
        await fill(page, {"Filling from": 550, "Full from": 700})
        await expect(page.locator("#gauge")).to_contain_text("Full 700")

        await show(bedside, 450, frames=5)
        await expect(alarm(page, "full")).to_contain_text("not any more")
        await button(page, "Pause sound").click()
        await expect(page.locator("#pause-left")).to_have_text("Sound paused 2:00")
        await show(bedside, 450, frames=13)
        await expect(page.locator("#pause-left")).to_have_count(0)
        await button(page, "Acknowledge").click()
        await expect(page.locator("#alarms")).to_contain_text("No alarms")


async def test_wears_start_end_and_go_and_nothing_reaches_the_next(page, tmp_path):
    async with served(tmp_path) as (bedside, url):
        await page.goto(url)
        await page.click("#person")
        await button(page, "New person").click()
        await expect(page.locator("dialog[open]")).to_contain_text("pacemaker")
        details = {"Name": MARKUP, "Last void": "2027-01-01T21:00", "catheter": True, "Full from": 450}
        await fill(page, details, press="Start wear")
        await expect(page.locator("#person")).to_have_text(MARKUP)
        await expect(page.locator("#volume")).to_have_text("– – –")
        wear = bedside.bed.status.current_wear
        assert (wear.last_void_s, wear.indwelling_catheter, wear.limits.full_ml) == (
            EVENING_S - 7200,
            True,
            450,
        )

        await show(bedside, 200)
        await enter(page, "Drink", {"Volume in mL": 200})
        await button(page.locator("#add"), "Note").click()
        await show(bedside, reason=Reason.BELT_OFF)
        await show(bedside, 80)
        await bedside.tell("confirm_person", same=False)
        await fill(page, {"Note": "meant for the one before"}, closes=False)
        await expect(page.locator("dialog[open] .error")).to_contain_text("nothing was done")
        await page.keyboard.press("Escape")
        await expect(page.locator("#diary button")).to_have_count(0)

        await show(bedside, reason=Reason.BELT_OFF)
        await show(bedside, 80)
        await expect(page.locator("#person")).to_have_text("Not named (not confirmed)")
        await button(page, "Same person").click()
        await expect(page.locator("#person")).to_have_text("Not named")

        await page.click("#person")
        await button(page.locator("#earlier-wears li").filter(has_text=MARKUP), "Delete").click()
        await fill(page, {}, press="Delete for good")
        assert [each.person for each in await bedside.bed.wears()] == [None, None]
        await page.click("#person")
        await button(page, "End this wear").click()
        await fill(page, {}, press="End wear")
        await expect(page.locator("#person")).to_have_text("Start a wear")


async def test_a_muted_page_says_so_and_is_not_counted(page, tmp_path):
    # Automation counts as a gesture, so this puts the audio in the state that a browser's muting leaves.
    await page.add_init_script(
        "AudioContext = class extends AudioContext { constructor() { super(); window.audio = this } }"
    )
    async with served(tmp_path) as (bedside, url):
        await page.goto(url)
        await button(page, "Test sound").click()
        await until(lambda: bedside.bed.status.audible_page)
        await page.evaluate("audio.suspend()")
        await until(lambda: not bedside.bed.status.audible_page)
        await page.get_by_text("Alarms cannot sound").click()
        await expect(page.locator("#muted")).to_be_hidden()
        await until(lambda: bedside.bed.status.audible_page)
        await page.close()
        await until(lambda: not bedside.bed.status.audible_page)


async def test_a_silent_daemon_is_seen_in_three_seconds_and_heard_even_with_timers_stopped(page, tmp_path):
    flowing = True

    def relay(browser_end):
        browser_end.connect_to_server().on_message(lambda news: flowing and browser_end.send(news))

    await listen(page)
    await page.route_web_socket("**/api/live", relay)
    await page.clock.install(time=0)
    async with served(tmp_path) as (bedside, url):
        await page.goto(url)
        await button(page, "Test sound").click()
        await until(lambda: bedside.bed.status.audible_page)
        await page.clock.pause_at(await page.evaluate("Date.now() / 1000") + 2)
        await show(bedside, 150)
        await expect(page.locator("#volume")).to_have_text("150")
        flowing = False
        await asyncio.sleep(0.3)  # for news that is already on its way
        await page.clock.run_for(2000)
        assert await page.locator("#lost").is_hidden()
        await page.clock.run_for(950)
        assert await page.locator("#lost").is_visible()
        assert await page.locator("#volume").inner_text() == "– – –"
        assert await page.locator("canvas.absent").count() == 3
        assert "NO CONNECTION" in await page.title()
        await hear(page, 784)


async def test_a_ward_is_sorted_by_urgency_and_a_bed_that_stops_is_seen(page, tmp_path):
    volumes_ml = {"a": 80, "b": 420, "c": 600, "d": 250, "e": 600}
    async with AsyncExitStack() as stack:
        ward = {name: await stack.enter_async_context(Bedside(MODEL, tmp_path, name)) for name in volumes_ml}
        url = await stack.enter_async_context(serve_page([each.bed for each in ward.values()], port=0))
        for name, ml in volumes_ml.items():
            await show(ward[name], ml)
        await ward["c"].tell("acknowledge")
        await page.goto(url)
        names = page.locator(".tile .who strong")
        await expect(names).to_have_text(list("ecbda"))

        await page.locator("[data-bed=d]").click()
        await expect(page.locator("#volume")).to_have_text("250")
        await expect(page.locator("#to-ward")).to_contain_text("2 calling !!!")
        await enter(page, "Drink", {"Volume in mL": 100})
        assert [name for name, each in ward.items() if each.bed.diary()] == ["d"]
        await page.click("#to-ward")
        await page.locator("[data-bed=a]").click()
        await expect(page.locator("#volume")).to_have_text("80")
        await expect(page.locator("#diary button")).to_have_count(0)

        await page.goto(f"{url}?bed=b")
        await button(page, "Test sound").click()
        await until(lambda: [name for name, each in ward.items() if each.bed.status.audible_page] == ["b"])

        await page.goto(url)
        await expect(names).to_have_count(5)
        await ward["a"].__aexit__()
        await expect(page.locator("#lost-title")).to_have_text("Monitoring has stopped: a")
        await expect(names).to_have_text(list("ecabd"))
        await expect(page.locator("[data-bed=a] .figure")).to_have_text("– – –")


async def test_it_fits_a_small_phone_in_every_display(page, tmp_path):
    await page.set_viewport_size({"width": 340, "height": 640})
    async with served(tmp_path) as (bedside, url):
        await bedside.tell("start_wear", person="W" * 80)
        await show(bedside, 1200, off=[3])
        await bedside.tell("enter", kind="note", text="w" * 1000)
        await page.goto(url)
        await expect(page.locator("#volume")).to_have_text("1200")
        await expect(button(alarm(page, "full"), "Acknowledge")).to_be_in_viewport()
        assert await page.evaluate("document.documentElement.scrollWidth") == 340
        for display in ("Night", "Light", "Dark"):
            await page.click("#theme")
            await expect(page.locator("#theme")).to_contain_text(display)
            for ink, ground in CONTRASTING:
                assert await contrast(page, ink, ground) >= 4.5, (display, ink, ground)
        await button(page, "Fitting guide").click()
        await expect(page.locator("#guide-dialog")).to_contain_text(
            re.compile("pacemaker.*pregnant.*wound", re.S)
        )
        await expect(page.locator("#guide-state")).to_contain_text("Off: 3")
        await expect(page.locator("#guide-side")).to_have_text("electrode 0 is on their lower right")


CONTRASTING = [
    *((ink, "panel") for ink in ("text", "faint", "high-ink", "medium-ink", "low-ink")),
    *((f"on-{priority}", priority) for priority in ("high", "medium", "low")),
]


async def contrast(page, *names):
    """As WCAG 2 defines it."""
    luminances = []
    for name in names:
        colour = await page.evaluate(
            "name => getComputedStyle(document.body).getPropertyValue(name)", f"--{name}"
        )
        parts = [byte / 255 for byte in bytes.fromhex(colour.strip()[1:])]
        red, green, blue = (x / 12.92 if x <= 0.04045 else ((x + 0.055) / 1.055) ** 2.4 for x in parts)
        luminances.append(0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05)
    return max(luminances) / min(luminances)
