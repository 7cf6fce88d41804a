"""A whole night in Chromium, with the shipped model, on a virtual clock."""

import re
from datetime import datetime
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import pytest
from playwright.async_api import expect
from support import night as plan
from support.beds import EVENING_S, until
from support.pages import alarm, button, enter, hear, listen, table_rows

from vesica.cli import main
from vesica.page.server import serve_page

pytestmark = pytest.mark.asyncio(loop_scope="module")


def minutes_into_night(cell):
    """The browser is in Berlin, where the night starts at 23:00."""
    hours, minutes = map(int, cell[-5:].split(":"))
    assert datetime.fromtimestamp(EVENING_S, ZoneInfo("Europe/Berlin")).hour == 23
    return (hours + 1) % 24 * 60 + minutes


def millilitres(cell):
    return float(re.search(r"\d+", cell)[0])


async def test_a_whole_night(page, tmp_path):
    await listen(page)
    async with plan.Night(tmp_path / "data") as night:
        first, second = night.person.voids(plan.MORNING_S)
        measured_ml = round(first.voided_ml)
        async with serve_page([night.bed], port=0) as url:
            await page.goto(url)
            await button(page, "Test sound").click()
            await until(lambda: night.bed.status.audible_page)
            await night.play(600)
            await expect(page.locator("#contact")).to_have_text("All 16 in contact")
            await expect(page.locator("#volume")).to_have_text(re.compile(r"^\d+$"))
            await expect(page.locator("#simulated")).to_be_visible()

            await night.play(plan.FULL_S)
            await expect(alarm(page, "full")).to_contain_text("full")
            await hear(page, {"high": 880, "medium": 660}[night.bed.alarms.sounding])
            await button(alarm(page, "full"), "Acknowledge").click()
            await expect(alarm(page, "full")).to_contain_text("acknowledged at 02:18")

            await night.play(plan.VOIDED_S)
            await expect(page.locator("#diary")).to_contain_text("estimated")
            await enter(page, "Void", {"Volume in mL": measured_ml})
            await expect(page.locator("#diary button")).to_have_text(
                [re.compile(f"Void {measured_ml} mLmeasured")]
            )

            await night.play(plan.ELECTRODE_OFF_S + 120)
            await expect(alarm(page, "electrode_off")).to_contain_text(f"Electrode {plan.ELECTRODE} is off")
            await expect(page.locator("#belt .electrode.off")).to_have_text([str(plan.ELECTRODE)])
            await night.play(plan.KILL_S)
            await expect(alarm(page, "electrode_off")).to_have_count(0)
            wear = night.bed.status.wear

        await expect(page.locator("#lost")).to_contain_text("No connection to the monitor")
        await expect(page.locator("#volume")).to_have_text("– – –")
        await night.crash_and_restart()

        async with serve_page([night.bed], port=urlsplit(url).port):
            await night.play(plan.KILL_S + 300)
            await expect(page.locator("#lost")).to_be_hidden()
            await expect(page.locator("#diary")).to_contain_text(f"Void {measured_ml} mL")
            assert night.bed.status.wear == wear
            await night.play(plan.MORNING_S)
            await expect(page.locator("#trend path.void")).to_have_count(2)
            await night.bed.wears()  # waits for the disk
            async with page.expect_popup() as opened:
                await button(page, "Print").click()
            printed = await opened.value
            await expect(printed.locator(".banner")).to_contain_text("Simulated")
            await expect(printed.locator(".banner")).to_have_css("border-top-width", "2px")
            rows = await table_rows(printed, "lines")
            (totals,) = await table_rows(printed, "totals")

    voids = [row for row in rows if row[1] == "Void"]
    assert len(voids) == 2
    for row, truth in zip(voids, (first, second), strict=True):
        assert minutes_into_night(row[0]) == pytest.approx(truth.start_s / 60, abs=2)
        assert millilitres(row[4]) == pytest.approx(truth.residual_ml, abs=60)
    assert [row[2] for row in voids] == [f"{measured_ml} mL", ""]
    assert voids[1][3].startswith("≈")
    assert millilitres(voids[1][3]) == pytest.approx(second.voided_ml, rel=0.25)
    assert millilitres(totals[6]) == measured_ml + millilitres(voids[1][3])

    out = tmp_path / "diary.html"
    assert (
        main(["report", str(tmp_path / "data/bed-1.vesica"), "--timezone=Europe/Berlin", f"--out={out}"]) == 0
    )
    await printed.goto(out.as_uri())
    assert await table_rows(printed, "lines") == rows
