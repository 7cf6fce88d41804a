import asyncio
from datetime import datetime

import pytest
from support.beds import Bedside
from support.pages import MARKUP, show
from support.scripted import MODEL, use_scripted_tracker

from reconstruction.tracking.values import Reason


@pytest.fixture(scope="session")
def record(tmp_path_factory):
    """Plays a script on a bed whose readings it dictates, and gives the recording."""

    def record(script, start="2026-10-24T21:00Z", **options):
        async def play():
            start_s = datetime.fromisoformat(start).timestamp()
            async with Bedside(MODEL, tmp_path_factory.mktemp("data"), start_s=start_s, **options) as bedside:
                await script(bedside)
                return bedside.bed.recording_path

        with pytest.MonkeyPatch.context() as patch:
            use_scripted_tracker(patch)
            return asyncio.run(play())

    return record


@pytest.fixture(scope="session")
def autumn_night(record):
    """The night on which London's clocks go back, at 01:00 UTC, after someone else's short wear."""

    async def script(bedside):
        await bedside.tell("start_wear", person="The one before")
        await show(bedside, 50, frames=6)
        await bedside.tell("enter", kind="drink", ml=999)
        await bedside.tell("start_wear", person=MARKUP)
        await bedside.tell("enter", kind="drink", ml=250, text="=1+1")
        await show(bedside, 520, frames=6 * 209)
        await show(bedside, 40, frames=6 * 10)  # 00:30 UTC
        await bedside.tell("enter", kind="voided", ml=505)
        await show(bedside, 330, frames=6 * 50)
        await show(bedside, 30, frames=6 * 10)  # 01:30 UTC
        await show(bedside, reason=Reason.MOVEMENT, frames=6 * 25)
        await show(bedside, 90, frames=6 * 5)
        mistake = await bedside.tell("enter", kind="drink", ml=4000)
        await bedside.tell("correct", entry=mistake.entry, withdrawn=True)
        await bedside.tell("enter", kind="leak", text=MARKUP)
        await bedside.tell("enter", kind="note", text="Zoë slept; -5° outside")
        await bedside.tell("enter", kind="check", ml=95)

    return record(script)
