"""Simulated people on virtual scanners, for the daemon to monitor."""

import asyncio
from collections.abc import Sequence
from contextlib import AsyncExitStack

from numpy.typing import ArrayLike
from tqdm import tqdm

from reconstruction.classifiers.fitted import Floats
from reconstruction.scenes import Scene
from simulators.person import Mishap, Person
from simulators.scanner import virtual_scanner
from vesica.daemon.bed import Bed
from vesica.daemon.equipment import shared_model
from vesica.daemon.settings import Settings
from vesica.daemon.ward import run_ward
from vesica.messages.commands import Correct, Enter
from vesica.messages.state import Reading

FRAME_SPACING_S = 10.0  # the most that the tracker takes
FIRST_SEED = 1


class _Patient:
    def __init__(self, scene: Scene, number: int) -> None:
        """The first passes 500 mL after 70 seconds and voids after 120. The others make a varied ward."""
        self._time_s = 0.0
        if number == 0:
            self._person = Person(scene, FIRST_SEED, start_ml=350, fill_ml_per_min=5, void_at_ml=600)
        else:
            self._person = Person(
                scene,
                FIRST_SEED + number,
                start_ml=40 + 130 * number % 380,
                fill_ml_per_min=1 + number % 4 * 0.7,
                void_at_ml=900 if number % 6 == 3 else 440,
                residual_ml=260 if number % 6 == 5 else 30,
                mishaps=[Mishap("electrode_off", 600, 3000, electrode=3)] if number % 8 == 4 else [],
            )

    def __call__(self, time_s: float, injections: ArrayLike) -> Floats:
        self._time_s = time_s
        return self._person.potentials_ohm(time_s, injections)

    async def be_scanned(self, bed: Bed) -> None:
        """Enter one known volume, as a nurse would who has put the belt on and has an ultrasound scanner."""
        with bed.subscribe() as feed:
            async for payload in feed:
                if isinstance(payload, Reading) and payload.volume_ml is not None:
                    break
        ml = round(self._person.volume_ml(self._time_s), -1)
        reply = await bed.obey(Enter(id="scan", kind="volume", ml=ml, text="The demo's ultrasound scan"))
        if reply.entry and reply.verdict != "used":
            await bed.obey(Correct(id="scan-confirmed", entry=reply.entry, confirmed=True))


async def run_demo(settings: Settings, count: int, link: str) -> None:
    scene = shared_model(settings.model).scene
    if not scene.has_person:
        raise ValueError(f"the demo needs a model of a person, and scene {scene.name} has none")
    if not settings.rate_hz >= 1 / FRAME_SPACING_S:
        raise ValueError(f"the demo needs a --rate-hz of {1 / FRAME_SPACING_S:g} or more")
    time_lapse, name = FRAME_SPACING_S * settings.rate_hz, settings.bed or "demo"
    numbers = tqdm(range(count), "Simulating people", leave=False, disable=None)
    patients = [await asyncio.to_thread(_Patient, scene, number) for number in numbers]
    async with AsyncExitStack() as stack:
        tables = []
        for number, patient in enumerate(patients, 1):
            scanner = await stack.enter_async_context(virtual_scanner(patient, link, time_lapse=time_lapse))
            tables.append({"bed": name if count == 1 else f"{name}-{number:02}", "device": scanner.address})

        def scan(beds: Sequence[Bed]) -> None:
            for patient, bed in zip(patients, beds, strict=True):
                stack.callback(asyncio.create_task(patient.be_scanned(bed)).cancel)

        print(f"A simulation, {time_lapse:g} times faster than life. Ctrl-C stops it.", flush=True)
        ward = {"bed": None, "device": None, "serial_number": None, "protocol": "vesica", "beds": tables}
        await run_ward(settings.model_copy(update=ward), scan)
