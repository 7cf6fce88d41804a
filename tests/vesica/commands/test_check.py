import numpy as np
import pytest
from support.fast_loop import fast, wall_clock
from support.scanners import ADJACENT, PHANTOM_OHM, scanner_on

from acquisition.source import Source
from device.setup import Setup
from simulators.scanner import Faults
from vesica.scanner_health import measure_health


async def health_of(ohm=PHANTOM_OHM, noise_ohm=0.0, gain=1, **options):
    rng = np.random.default_rng(0)
    async with scanner_on(subject=lambda *_: rng.normal(ohm, noise_ohm), **options) as scanner:
        return await measure_health(
            Source(scanner.address, Setup(ADJACENT, gain=gain), wall_clock=wall_clock), 20
        )


@fast
async def test_figures_are_those_that_went_in():
    health = await health_of(noise_ohm=0.01)
    assert health.rate_hz == pytest.approx(2.5, rel=1e-3)
    assert health.noise_v == pytest.approx(10e-6 * np.sqrt(2), rel=0.1)
    assert health.contact_ohm[2:15] == pytest.approx([110] * 13, rel=0.05)
    assert health.reciprocity < 0.01
    assert health.report().endswith("No problem was found.")


OPEN = PHANTOM_OHM + 1e5 * np.outer(np.eye(16)[5] - np.eye(16)[4], np.eye(16)[5])
UNEVEN = PHANTOM_OHM * np.linspace(0.6, 1.4, 16)[:, None]


@pytest.mark.parametrize(
    ("options", "finding"),
    [
        ({"ohm": OPEN}, "No contact at electrode 5:"),
        ({"ohm": UNEVEN}, "swap"),
        ({"noise_ohm": 0.1}, "noisy"),
        ({"gain": 100}, "Clipping at electrode 0, 1, 2"),
        ({"faults": Faults("flip", per_packet=0.02)}, "being lost"),
    ],
)
@fast
async def test_each_problem_is_found_alone(options, finding):
    (problem,) = (await health_of(**options)).problems()
    assert finding in problem
