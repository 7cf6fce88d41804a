import pytest

from vesica.diary.lines import lines_of
from vesica.messages.events import Entry, VoidEvent

STAMP = {"bed": "b", "wear": "w", "seq": 0, "simulated": True}


def void(time_s, ml):
    return VoidEvent(**STAMP, id=f"void-{time_s}", time_s=time_s, duration_s=30, voided_ml=ml, residual_ml=20)


def measured(time_s, ml, verdict="used", **fields):
    return Entry(
        **STAMP, id=f"entry-{time_s}", time_s=time_s, kind="voided", ml=ml, verdict=verdict, **fields
    )


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ([measured(9500, 410)], [(1000, None, 300), (9000, 410, 400)]),
        ([measured(960, 310)], [(1000, 310, 300), (9000, None, 400)]),
        ([measured(9500, 4100, "implausible")], [(1000, None, 300), (9000, 4100, 400)]),
        ([measured(8000, 50, "implausible")], [(1000, None, 300), (8000, 50, None), (9000, None, 400)]),
        ([measured(500, 200, "no_void")], [(500, 200, None), (1000, None, 300), (9000, None, 400)]),
        ([measured(9500, 410, withdrawn=True)], [(1000, None, 300), (9000, None, 400)]),
        (
            [measured(9100, 4100, "implausible"), measured(9200, 410)],
            [(1000, None, 300), (9000, 410, 400), (9100, 4100, None)],
        ),
        ([measured(1031, 310, "no_void")], [(1000, 310, 300), (9000, None, 400)]),
        ([measured(9500, 0, "implausible")], [(1000, None, 300), (9000, None, 400), (9500, 0, None)]),
    ],
    ids=[
        "later",
        "whole minutes",
        "mistyped",
        "missed",
        "unseen",
        "withdrawn",
        "twice",
        "too old",
        "nothing",
    ],
)
def test_a_measurement_joins_the_void_that_it_is_of(entries, expected):
    lines = lines_of([*entries, void(9000, 400), void(1000, 300)])
    assert [(line.time_s, line.measured_ml, line.estimated_ml) for line in lines] == expected


def test_a_measurement_that_is_corrected_too_late_to_calibrate_stays_with_its_void():
    seen = void(1000, 300).model_copy(update={"measured_ml": 310})
    (line,) = lines_of([seen, measured(2500, 320, "no_void")])
    assert (line.measured_ml, line.estimated_ml, line.remark) == (320, 300, None)
