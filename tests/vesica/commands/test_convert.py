import numpy as np
import pytest
from scipy.io import loadmat
from support.frame_files import ADJACENT, SKIP_2, csv_rows, disc_volts, save_csv, save_eit, save_npz

from reconstruction.scenes import load_scene
from vesica.cli import main
from vesica.expected_frame import expected_frame

VOLTS = disc_volts()
IS_READ = ~np.isin((np.arange(16) - np.arange(16)[:, None]) % 16, (15, 0, 1))


def steps(volts):
    return np.roll(volts, -1, axis=-1) - volts


def from_the_source(volts):
    return np.stack([np.roll(steps(volts)[:, k], -k, axis=1)[:, 2:15] for k in range(16)], axis=1)


@pytest.fixture
def convert(tmp_path, capsys):
    def run(path, *options):
        if main(["convert", str(path), "--out", str(tmp_path / "out.npz"), *options]):
            assert not (tmp_path / "out.npz").exists()
            return capsys.readouterr().err
        with np.load(tmp_path / "out.npz") as arrays:
            return dict(arrays)

    return run


def test_a_sciospec_folder(convert, tmp_path):
    arrays = convert(save_eit(tmp_path / "tank", VOLTS))
    np.testing.assert_allclose(arrays["voltages"], VOLTS, atol=1e-7)
    np.testing.assert_array_equal(arrays["injections"], ADJACENT)
    assert (arrays["current_a"], arrays["frequency_hz"], arrays["format_version"]) == (1e-3, 50e3, 1)


def test_a_csv_in_other_units(convert, tmp_path):
    path = save_csv(tmp_path / "a.csv", csv_rows(VOLTS * 1e3))
    assert "wrong unit" in convert(path)
    arrays = convert(path, "--unit", "mV", "--current-ma", "2")
    np.testing.assert_allclose(arrays["voltages"], VOLTS, atol=1e-7)
    assert arrays["current_a"] == 2e-3


@pytest.mark.parametrize(
    "held",
    [
        lambda v: steps(v)[:, IS_READ],
        lambda v: -steps(v)[:, IS_READ],
        from_the_source,
        lambda v: steps(v) * IS_READ,
        lambda v: -steps(v),
    ],
    ids=["from electrode 0", "the other way round", "from the source", "padded with zeros", "all 256"],
)
@pytest.mark.parametrize("kind", ["csv", "npz"])
def test_differences_in_each_order_and_sign(convert, tmp_path, held, kind):
    path = tmp_path / "held"
    save_csv(path, csv_rows(held(VOLTS))) if kind == "csv" else save_npz(path, held(VOLTS), injections=None)
    assert isinstance(convert(path), str)
    volts = convert(path, "--scene", "kit4")["voltages"]
    np.testing.assert_allclose(steps(volts)[:, IS_READ], steps(VOLTS)[:, IS_READ], atol=2e-6)
    assert (volts.argmax(axis=2) == ADJACENT[:, 0]).all()


def test_magnitudes_get_their_signs_from_the_scene_when_declared(convert, tmp_path):
    ohm = steps(expected_frame(load_scene("ottawa")).ohm)[IS_READ] * np.random.default_rng(0).normal(
        1, 0.1, (2, 208)
    )
    assert 0.3 < (ohm > 0).mean() < 0.7
    path = save_csv(tmp_path / "a.csv", csv_rows(np.abs(ohm)))
    assert "add --unsigned" in convert(path, "--scene", "ottawa", "--unit", "ohm")
    assert "wrong unit" in convert(path, "--scene", "ottawa", "--unsigned")
    arrays = convert(path, "--scene", "ottawa", "--unsigned", "--unit", "ohm")
    np.testing.assert_allclose(steps(arrays["voltages"])[:, IS_READ] * 1e3, ohm, atol=1e-4)


def test_differences_of_another_pattern_are_refused(convert, tmp_path):
    volts = disc_volts(injections=SKIP_2)
    is_read = ~np.isin((np.arange(16) - np.arange(16)[:, None]) % 16, (13, 0, 3))
    path = save_csv(tmp_path / "a.csv", csv_rows((np.roll(volts, -3, axis=2) - volts)[:, is_read]))
    assert "injection pattern" in convert(path, "--scene", "kit4", "--unsigned")
    assert "pairs 0-1, 1-2" in convert(path, "--scene", "belt")


def test_options_that_make_no_sense(convert, tmp_path):
    path = save_npz(tmp_path / "a.npz", VOLTS)
    assert "needs --scene" in convert(path, "--unsigned")
    assert "above 0" in convert(path, "--current-ma", "nan")
    assert "differ from the input" in convert(path, "--out", str(path))
    assert "no file" in convert(tmp_path / "missing.csv")


@pytest.mark.measured_data
@pytest.mark.parametrize("unsigned", [[], ["--unsigned"]])
def test_a_whole_ring_of_measured_differences_is_kept_as_it_is(convert, tmp_path, measured_data, unsigned):
    held = loadmat(measured_data / "kit4" / "data" / "datamat_1_0.mat")["Uel"][None, :, :16].mT
    path = save_csv(tmp_path / "a.csv", csv_rows(np.abs(held) if unsigned else held))
    assert isinstance(convert(path), str)
    volts = convert(path, "--scene", "kit4", *unsigned)["voltages"]
    np.testing.assert_allclose(-steps(volts)[:, IS_READ], held[:, IS_READ], atol=2e-6)
    np.testing.assert_allclose(-steps(volts), held, rtol=0.05)


@pytest.mark.measured_data
def test_measured_magnitudes_come_out_reciprocal(convert, tmp_path, measured_data):
    stored = loadmat(measured_data / "ottawa-tank-3d" / "avgdata_ph2t1.mat")
    frames = np.array([value.ravel() for name, value in stored.items() if name.startswith("vv")])
    arrays = convert(
        save_csv(tmp_path / "a.csv", csv_rows(frames)), "--scene", "ottawa", "--unsigned", "--unit", "ohm"
    )
    signs = np.sign(steps(arrays["voltages"][0])) * IS_READ
    assert sorted([(signs > 0).sum(), (signs < 0).sum()]) == [96, 112]
    assert (signs == signs.T).all()
