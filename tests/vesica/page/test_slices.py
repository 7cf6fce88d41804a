import numpy as np

from reconstruction.grid import Grid
from vesica.page.slices import OUTSIDE, Slicer


def lies_toward(picture):
    """The labelled sides nearest to the brightest cell. None stands for the bottom."""
    percent = np.array(picture["percent"])
    assert percent.max() == 100
    row, column = np.unravel_index(percent.argmax(), percent.shape)
    left, top, right = picture["sides"]
    return {left if column < percent.shape[1] / 2 else right, top if row < percent.shape[0] / 2 else None}


def test_a_target_is_drawn_on_the_sides_that_the_labels_name():
    grid = Grid.box([(-85, 85), (10, 180), (-50, 160)], 10)
    to_the_left_shallow_and_high = np.linalg.norm(grid.centres_mm - (50, 35, 125), axis=1) < 15
    pictures = Slicer(grid, has_person=True).cut(to_the_left_shallow_and_high * 1.0)
    assert [lies_toward(each) for each in pictures] == [{"L", "Head"}, {"Skin", "Head"}, {"L", "Skin"}]


def test_a_flat_tank_is_one_picture_with_its_outline_and_no_holes():
    square = Grid.box([(-100, 100), (-100, 100)], 10)
    inside = np.linalg.norm(square.centres_mm, axis=1) < 100
    inside[10 * 20 + 10] = False
    disc = square.select(inside)
    (picture,) = Slicer(disc, has_person=False).cut(
        (np.linalg.norm(disc.centres_mm - (-50, 50), axis=1) < 20) * 1.0
    )
    assert lies_toward(picture) == {"−x", "+y"}
    assert (np.array(picture["percent"]) != OUTSIDE).sum() == len(disc) + 1


def test_no_map_gives_the_frames_alone():
    pictures = Slicer(Grid.box([(0, 20), (0, 30), (0, 40)], 10), has_person=True).cut(None)
    assert [(each["shape"], each["percent"]) for each in pictures] == [
        ((4, 2), None),
        ((4, 3), None),
        ((3, 2), None),
    ]
