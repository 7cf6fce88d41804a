"""No reading is better than a wrong one."""

import numpy as np
import pytest
from support.tracking import follow, last, person, shipped, voids, width_ml

from reconstruction.forward import Electrodes, Mesh, lattice_cells, solve
from reconstruction.forward.mesh import Topology
from reconstruction.tracking.contact import Contacts
from reconstruction.tracking.tracker import Tracker
from reconstruction.tracking.values import Reason
from simulators.person import Mishap


@pytest.fixture(scope="module")
def frames():
    who = person(start_ml=300)
    return np.array([who.transfer_ohm(5.0 * k) for k in range(60)])


def reasons(frames, clipped=None):
    """After the first two frames, which only start the tracker."""
    tracker = Tracker(shipped())
    estimates = [tracker.update(5.0 * k, frame.astype(np.float32), clipped) for k, frame in enumerate(frames)]
    assert all((each.volume is None) != (each.reason is None) for each in estimates)
    assert (tracker.probability() is None) == (estimates[-1].volume is None)
    return {each.reason for each in estimates[2:]}


def with_noise(frame_ohm):
    return frame_ohm + np.random.default_rng(0).normal(0, 1e-3 * np.median(np.abs(frame_ohm)), (30, 16, 16))


def test_each_injections_offset_changes_nothing(frames):
    offsets = np.random.default_rng(0).uniform(-2000, 2000, (len(frames), 16, 1)).astype(np.float32)
    ends = []
    for each in (frames, frames + offsets):
        tracker = Tracker(shipped())
        ends.append([tracker.update(5.0 * k, frame) for k, frame in enumerate(each)][-1])
    assert ends[0].volume.ml == pytest.approx(ends[1].volume.ml, abs=1)
    assert ends[0].contact_ohm == pytest.approx(ends[1].contact_ohm, rel=1e-3)


def test_contacts_are_those_of_a_star_of_resistors():
    injections, ohm = shipped().scene.injections, np.linspace(200, 900, 16)
    frame = np.zeros((16, 16), np.float32)
    for row, (source, sink) in zip(frame, injections, strict=True):
        row[[source, sink]] = ohm[source], -ohm[sink]
    measured, off = Contacts(injections, 16).measure(frame + 77)
    assert (measured, off) == (pytest.approx(ohm), ())


def test_a_frozen_signal_gives_no_volume(frames):
    assert reasons(frames[[0] * 30]) == {Reason.FROZEN}


@pytest.mark.parametrize("loop", [2, 7])
def test_nor_does_a_buffer_that_is_played_round_and_round(frames, loop):
    tracker = Tracker(shipped())
    estimates = [tracker.update(0.4 * k, frames[k % loop]) for k in range(200)]
    assert {each.reason for each in estimates[20:]} == {Reason.FROZEN}


@pytest.mark.parametrize("size_ohm", [0, 0.01, 30, 1e4, np.nan])
def test_noise_gives_no_volume(size_ohm):
    assert None not in reasons(size_ohm * np.random.default_rng(0).normal(size=(60, 16, 16)))


@pytest.mark.parametrize("conductivity", [0.03, 0.2, 1.5])
def test_a_belt_on_a_tank_of_saline_gives_no_volume(conductivity):
    axes = np.linspace(-160, 160, 33), np.linspace(0, 200, 11), np.linspace(-60, 140, 21)
    nodes = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    mesh = Mesh(nodes.reshape(-1, 3), Topology(lattice_cells(nodes.shape[:3])))
    places = np.insert(shipped().scene.domain.electrodes_mm, 1, 0, axis=1)
    pads = places[:, None] + [(x, 0, z) for x in (-5, 0, 5) for z in (-5, 0, 5)]
    solution = solve(mesh, Electrodes.at(mesh, pads), mesh.conductance(conductivity), 100)
    assert reasons(with_noise(solution.frame_ohm(shipped().scene.injections))) == {Reason.UNFAMILIAR}


def test_the_wrong_unit_gives_no_volume(frames):
    assert None not in reasons(frames / 1000) | reasons(frames * 1000) | reasons(-frames)


def test_clipping_gives_no_volume_unless_only_driven_electrodes_clip(frames):
    driven = np.abs(frames[0]) > 250
    assert driven.sum() == 32
    assert reasons(frames.clip(-250, 250), driven) == {None}
    assert reasons(frames, np.abs(frames[0]) > 30) == {Reason.CLIPPING}
    assert reasons(frames.clip(-30, 30)) == {Reason.CLIPPING}


@pytest.mark.parametrize("electrode", [0, 4, 11])
def test_with_one_electrode_off_it_goes_on_with_a_wider_interval_and_still_sees_a_void(electrode):
    settings = {"start_ml": 400, "void_at_ml": 480}
    whole = follow(Tracker(shipped()), person(**settings), 0, 1500)
    lifted = person(**settings, mishaps=[Mishap("electrode_off", 300, 1400, electrode)])
    estimates = follow(Tracker(shipped()), lifted, 0, 1500)
    assert estimates[800].electrodes_off == (electrode,)
    assert estimates[800].volume.ml == pytest.approx(whole[800].volume.ml, rel=0.2)
    assert estimates[800].volume.low_ml < lifted.volume_ml(800) < estimates[800].volume.high_ml
    assert width_ml(estimates[800]) > width_ml(whole[800])
    assert [void.start_s for void in voids(estimates)] == [pytest.approx(1200, abs=25)]
    assert last(estimates).electrodes_off == ()


@pytest.mark.parametrize(
    ("mishaps", "reason"),
    [
        ([Mishap("electrode_off", 0)], Reason.ELECTRODE_OFF),
        ([Mishap("electrode_off", 100, electrode=each) for each in (2, 9)], Reason.ELECTRODE_OFF),
        ([Mishap("belt_off", 100)], Reason.BELT_OFF),
        ([Mishap("movement", 100)], Reason.MOVEMENT),
    ],
)
def test_a_mishap_gives_its_reason(mishaps, reason):
    estimates = follow(Tracker(shipped()), person(mishaps=mishaps), 0, 400, 2)
    assert {each.reason for time_s, each in estimates.items() if time_s > 110} == {reason}


@pytest.mark.parametrize("kind", ["upside_down", "misplaced"])
def test_a_belt_out_of_place_mostly_declines_or_owns_up_to_its_error(kind):
    declined = honest = 0
    for seed in range(8):
        who = person(seed, start_ml=500, void_at_ml=800, mishaps=[Mishap(kind)])
        volume = last(follow(Tracker(shipped()), who, 0, 1500)).volume
        declined += volume is None
        honest += volume is None or volume.low_ml <= 600 <= volume.high_ml
    assert declined >= 3
    assert honest >= 7
