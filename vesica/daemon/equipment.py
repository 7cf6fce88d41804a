"""From a bed's settings to its model and its source of frames. Every mistake shows here, before the start."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from acquisition.source import Source
from device.setup import Setup
from reconstruction.model import Model
from reconstruction.model_file import load_model
from vesica.daemon.settings import BedSettings


@cache
def shared_model(path: Path | None) -> Model:
    return load_model(path)


def source_for(settings: BedSettings, model: Model) -> Source:
    scene = model.scene
    if settings.nobody_attached and scene.has_person:
        raise ValueError(f"--nobody-attached needs a scene with no person, and {scene.name} has one")
    setup = Setup(
        injections=scene.injections,
        electrodes=scene.electrode_count,
        current_a=None if settings.current_ma is None else settings.current_ma / 1000,
        frequency_hz=scene.frequency_hz,
        rate_hz=settings.rate_hz,
        gain=settings.gain,
        applied_part=settings.applied_part,
        nobody_attached=settings.nobody_attached,
    )
    if settings.current_ma is None and (settings.nobody_attached or scene.current_a < setup.current_a):
        setup = replace(setup, current_a=scene.current_a)
    return Source(
        str(settings.device),
        setup,
        protocol=settings.protocol,
        serial_number=settings.serial_number,
        trace=(lambda line: print(line, flush=True)) if settings.trace else None,
    )


def reference_for(settings: BedSettings, model: Model) -> NDArray[np.float32] | None:
    if settings.reference is None:
        return None
    if model.scene.has_person:
        raise ValueError(f"--reference is for a scene with no person, and {model.scene.name} has one")
    from acquisition.files import open_frames

    file = open_frames(settings.reference, injections=model.scene.injections)
    model.check_pattern(file.injections, file.electrodes)
    return next(iter(file)).transfer_ohm
