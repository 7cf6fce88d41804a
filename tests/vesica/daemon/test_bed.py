import asyncio
import csv
from contextlib import asynccontextmanager

import pytest
from support.beds import Bedside, until
from support.fast_loop import fast, wall_clock
from support.scripted import MODEL, ScriptedTracker, scripted_ohm, use_scripted_tracker

from acquisition.events import ClockStep
from acquisition.source import Source
from device.setup import Setup
from reconstruction.tracking.values import Reason
from simulators.scanner import virtual_scanner
from vesica.daemon.bed import Bed
from vesica.daemon.settings import BedSettings
from vesica.history import History, span
from vesica.monitor.analysis import write_analysis
from vesica.monitor.monitor import Monitor
from vesica.monitor.replay import Replay


@pytest.fixture(autouse=True)
def scripted(monkeypatch):
    use_scripted_tracker(monkeypatch)


@pytest.fixture
async def bedside(tmp_path):
    async with Bedside(MODEL, tmp_path / "data", keep_days=2) as bedside:
        yield bedside


async def two_wears(bedside):
    for person, ml in (("FIRST", 300), ("SECOND", 200)):
        await bedside.tell("start_wear", person=person)
        await bedside.frame(scripted_ohm(ml))
        bedside.source.time_s += 1
        await bedside.tell("enter", kind="volume", ml=ml + 20, text=f"about {person}")
        for now_ml in (ml, 50):
            await bedside.frame(scripted_ohm(now_ml))
    return await bedside.bed.wears()


def alarms_of(bed):
    return {alarm.kind for alarm in bed.alarms.active}


async def test_a_slow_reader_gets_the_newest_map_and_every_event(bedside):
    with bedside.bed.subscribe() as feed:
        for _ in range(50):
            await bedside.frame(scripted_ohm(300), 60)
            await bedside.frame(scripted_ohm(40), 60)
        read = [await anext(feed) for _ in range(len(feed))]
    assert [payload.time_s for payload in read if payload.topic == "map"] == [bedside.time_s]
    assert sum(getattr(payload, "kind", "") == "void" for payload in read) == 50


async def test_each_wear_has_its_own_frames_readings_and_diary(bedside):
    wears = await two_wears(bedside)
    with History(bedside.bed.recording_path) as history:
        volumes = [[r.volume_ml for r in history.readings(*span(wear)) if not r.reason] for wear in wears]
        assert volumes == [[300, 320, 70], [200, 220, 70]]
        assert [history.frame_count(*span(wear)) for wear in wears] == [3, 3]
        voided = [[e.voided_ml for e in history.events(wear.id) if e.kind == "void"] for wear in wears]
        assert voided == [[250], [150]]
    assert [point.volume_ml for point in await bedside.bed.trend(0, bedside.time_s + 1)] == [200, 220, 70]


async def test_analyzing_a_recording_gives_what_the_bedside_showed(bedside, tmp_path):
    await two_wears(bedside)
    await bedside.frame(scripted_ohm(reason=Reason.BELT_OFF))
    await bedside.frame(scripted_ohm(90))
    await bedside.tell("end_wear")
    await bedside.frame(scripted_ohm(90))
    await bedside.bed.wears()
    write_analysis(Replay(bedside.bed.recording_path, Monitor(MODEL, "file")), tmp_path / "out", None, int)
    with History(bedside.bed.recording_path) as history, (tmp_path / "out" / "readings.csv").open() as file:
        shown = [
            (str(r.volume_ml or ""), r.reason or "") for r in history.readings() if r.reason != "no_scanner"
        ]
        assert [(row["volume_ml"], row["reason"]) for row in csv.DictReader(file)] == shown


async def test_a_deleted_wear_leaves_no_trace_in_the_files_and_the_other_stays(bedside):
    first, second = await two_wears(bedside)
    assert "end it first" in (await bedside.tell("delete_wear", delete=second.id)).error
    assert "no such wear" in (await bedside.tell("delete_wear", delete="0")).error
    assert (await bedside.tell("delete_wear", delete=first.id)).ok
    with History(bedside.bed.recording_path) as history:
        assert (history.wears(), history.frame_count(), len(history.entries())) == ([second], 3, 1)
    stored = b"".join(path.read_bytes() for path in bedside.settings.data_dir.iterdir())
    assert b"SECOND" in stored and b"FIRST" not in stored


async def test_old_wears_expire_but_not_because_the_clock_jumped(bedside):
    _, second = await two_wears(bedside)
    bedside.source.time_s += 30 * 86400
    await bedside.bed.take(ClockStep(bedside.time_s, 30 * 86400))
    await bedside.bed.expire()
    assert len(await bedside.bed.wears()) == 2
    bedside.source.time_s += 2 * 86400
    await bedside.bed.expire()
    assert [wear.id for wear in await bedside.bed.wears()] == [second.id]


async def test_after_a_crash_a_belt_that_had_just_come_off_is_remembered(bedside):
    await bedside.frame(scripted_ohm(), 0.4)
    await bedside.frame(scripted_ohm(reason=Reason.BELT_OFF), 0.4)
    await bedside.crash_and_restart()
    await bedside.frame(scripted_ohm(), 1)
    assert "confirm_person" in alarms_of(bedside.bed)


async def test_a_restart_waits_for_the_wears_own_scanner_until_the_wear_is_ended(tmp_path):
    async with Bedside(MODEL, tmp_path / "data", serial="A-1") as bedside:
        await bedside.frame(scripted_ohm())
        await bedside.crash_and_restart()
        assert bedside.source.serial_number == "A-1"
        await bedside.unplug()
        await bedside.tell("end_wear")
        assert bedside.source.serial_number is None


async def test_status_says_whether_an_audible_page_is_open(bedside):
    seen = []
    for page, audible in (("a", True), ("b", True), ("a", False), ("b", False)):
        bedside.bed.set_audible(page, audible)
        seen.append(bedside.bed.status.audible_page)
    assert seen == [True, True, True, False]


@asynccontextmanager
async def running(tmp_path, name="bed", ml=600, clock=wall_clock):
    """A bed on a real link."""
    async with virtual_scanner(lambda *_: scripted_ohm(ml), "pty") as scanner:
        source = Source(scanner.address, Setup(MODEL.scene.injections), wall_clock=clock)
        bed = Bed(BedSettings(bed=name, data_dir=tmp_path), MODEL, source)
        task = asyncio.create_task(bed.run(alone=False))
        try:
            yield bed, scanner
        finally:
            task.cancel()
            await asyncio.wait([task])
            bed.close()


@fast
async def test_a_link_that_falls_silent_empties_the_reading_and_alarms(tmp_path):
    async with running(tmp_path, ml=100) as (bed, scanner):
        await asyncio.sleep(5)
        assert bed.reading.volume_ml == 100
        scanner.stall(30)
        await asyncio.sleep(4)
        assert (bed.reading.reason, bed.map.probability, bed.status.scanner.connected) == (
            "no_scanner",
            None,
            False,
        )
        await asyncio.sleep(11)
        assert alarms_of(bed) == {"no_scanner"}
        await asyncio.sleep(30)
        assert (bed.reading.volume_ml, alarms_of(bed)) == (100, set())


@fast
async def test_a_scanner_that_always_answers_and_never_measures_alarms(tmp_path):
    async with running(tmp_path, ml=100) as (bed, scanner):
        await asyncio.sleep(5)
        scanner.firmware.inject = lambda *_: None
        await asyncio.sleep(15)
        assert bed.source.counts.connections > 2
        assert (alarms_of(bed), bed.reading.reason) == ({"no_scanner"}, "no_scanner")


@pytest.mark.parametrize("jump_s", [-86400, 86400])
@fast
async def test_a_wall_clock_that_jumps_neither_delays_an_alarm_nor_breaks_the_wear(tmp_path, jump_s):
    jumps = []
    async with running(tmp_path, clock=lambda: wall_clock() + sum(jumps)) as (bed, _):
        await asyncio.sleep(3)
        wear = bed.reading.wear
        jumps.append(jump_s)
        await asyncio.sleep(12)
        assert (alarms_of(bed), bed.reading.wear, bed.reading.volume_ml) == ({"full"}, wear, 600)
        frames = bed.source.counts.frames
    with History(tmp_path / "bed.vesica") as history:
        assert history.frame_count() == frames > 30


@fast
async def test_one_beds_fault_is_its_own_alarm_and_its_frames_are_still_recorded(tmp_path, monkeypatch):
    update = ScriptedTracker.update
    monkeypatch.setattr(
        ScriptedTracker,
        "update",
        lambda self, time_s, ohm, _: update(self, time_s, ohm) if ohm[0, 0] > 14 else 1 / 0,
    )
    (tmp_path / "damaged.vesica").write_text("not a recording" * 100)
    async with (
        running(tmp_path, "sound") as (sound, _),
        running(tmp_path, "faulty", ml=13) as (faulty, _),
        running(tmp_path, "damaged") as (damaged, _),
    ):
        await until(lambda: alarms_of(faulty) and alarms_of(damaged) and alarms_of(sound))
        assert [alarms_of(bed) for bed in (sound, faulty, damaged)] == [
            {"full"},
            {"no_scanner"},
            {"no_scanner"},
        ]
        assert "move it away" in damaged.alarms.active[0].message and sound.status.scanner.frames_lost == 0
    with History(tmp_path / "faulty.vesica") as history:
        assert history.frame_count() == faulty.source.counts.frames > 0
