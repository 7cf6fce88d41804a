"""A tracker that reads its answer off the frame, so that a test of the monitor says exactly what it sees."""

import json
from dataclasses import asdict

import numpy as np

from acquisition.frame import Frame
from reconstruction.grid import Grid
from reconstruction.model import Model
from reconstruction.scenes import load_scene
from reconstruction.tracking.values import Estimate, Reason, Verdict, Void, Volume

REASONS = [None, *Reason]
MODEL = Model(load_scene("belt"), Grid.box([(-40, 40), (0, 60), (-40, 40)], 20), None, None, seed=0)


def use_scripted_tracker(monkeypatch):
    for module in ("wearing", "monitor"):
        monkeypatch.setattr(f"vesica.monitor.{module}.Tracker", ScriptedTracker)


def scripted_ohm(ml=100, spread_ml=20, reason=None, off=()):
    ohm = np.zeros((16, 16), np.float32)
    ohm[0, :3] = ml, spread_ml, REASONS.index(reason)
    ohm[1, list(off)] = 1
    return ohm


def scripted_frame(time_s, *args, **kwargs):
    return Frame(time_s, scripted_ohm(*args, **kwargs), np.ones(16, np.float32))


class ScriptedTracker:
    """A drop of 100 mL is a void. A `volume` mark within 200 mL, or confirmed, shifts all later volumes."""

    def __init__(self, model):
        self.elements = len(model.grid)
        self.ml, self.shifts, self.verdicts, self.voids, self.news = None, {}, {}, [], []

    def update(self, time_s, transfer_ohm, clipped=None):
        ml, spread_ml, reason = transfer_ohm[0, :3].astype(float).round(2).tolist()
        off = tuple(np.flatnonzero(transfer_ohm[1]).tolist())
        contacts = tuple(np.inf if electrode in off else 200.0 for electrode in range(16))
        if reason:
            return Estimate(None, REASONS[round(reason)], contacts, off)
        if self.ml is not None and self.ml - ml >= 100:
            self.voids.append(asdict(Void(time_s, 30, self.ml - ml, ml)))
            self.news.append(self.voids[-1])
        self.ml = ml
        ml += sum(self.shifts.values())
        news, self.news = tuple(Void(**void) for void in self.news), []
        return Estimate(Volume(ml, ml - spread_ml, ml + spread_ml, 2.0), None, contacts, off, news)

    def probability(self):
        return (np.arange(self.elements) < self.ml / 8).astype(np.float32)

    def mark(self, mark):
        self.unmark(mark.id)
        if mark.kind == "voided":
            verdict = Verdict.USED if self.voids else Verdict.NO_VOID
            if self.voids:
                self.voids[-1]["measured_ml"] = mark.ml
                self.news.append(self.voids[-1])
        elif self.ml is None:
            verdict = Verdict.NO_SIGNAL
        elif abs(mark.ml - self.ml) < 200 or mark.confirmed:
            verdict, self.shifts[mark.id] = Verdict.USED, mark.ml - self.ml
        else:
            verdict = Verdict.IMPLAUSIBLE
        self.verdicts[mark.id] = verdict
        return verdict

    def unmark(self, mark_id):
        self.shifts.pop(mark_id, None)

    def verdict(self, mark_id):
        verdict = Verdict(self.verdicts.get(mark_id, Verdict.NO_SIGNAL))
        return Verdict.USED if verdict is Verdict.NO_VOID and self.voids else verdict

    def snapshot(self):
        return json.dumps(vars(self)).encode()

    @classmethod
    def restore(cls, model, stored):
        tracker = cls(model)
        vars(tracker).update(json.loads(stored))
        return tracker
