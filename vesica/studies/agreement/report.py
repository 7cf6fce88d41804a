"""How readings agree with checks: figures in words, and a page with plots."""

from collections import Counter
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from vesica.html_report import COLOURS, Report
from vesica.studies.agreement.checks import Pair
from vesica.studies.agreement.statistics import Figure, limits_of_agreement, share

FIGURES_HEADER = ["figure", "value", "95% interval", "checks"]
BANDS_HEADER = ["check, mL", "checks", "bias, mL", "mean absolute error, mL", "inside the interval"]

_BANDS_ML = (0, 100, 200, 300, 400, 500, 700, np.inf)
_LARGE_ML = 100


class Agreement:
    """An error is the reading less the check. Only checks that have a reading count in the figures."""

    def __init__(self, pairs: list[Pair], notes: list[str]) -> None:
        self.simulated = any(pair.simulated for pair in pairs)
        columns = map(np.array, zip(*(pair for pair in pairs if not pair.no_reading), strict=True))
        self._read = read = SimpleNamespace(**dict(zip(Pair._fields, columns, strict=True)))
        self._errors_ml = read.volume_ml - read.check_ml
        self._covered = (read.low_ml <= read.check_ml) & (read.check_ml <= read.high_ml)
        self._limits = limits_of_agreement(self._errors_ml, read.person)

        people, limits_ml = len(set(read.person)), set(read.limit_ml)
        limit = f"{min(limits_ml):g} mL" if len(limits_ml) == 1 else "each wear's own"
        self.summary = [
            f"{len(read.person)} checks of {people} people have a reading. The alarm limit is {limit}."
        ]
        if unread := [pair for pair in pairs if pair.no_reading]:
            reasons = ", ".join(
                f"{why} {n}" for why, n in Counter(p.no_reading for p in unread).most_common()
            )
            full = sum(pair.check_ml >= pair.limit_ml for pair in unread)
            self.summary.append(
                f"{len(unread)} more have none ({reasons}), {full} of them at or over the limit."
            )
        if people == 1:
            self.summary.append("One person cannot show how people differ, so the figures have no intervals.")
        self.summary += notes

    def figures(self) -> list[list[str]]:
        read, everyone = self._read, np.ones(len(self._covered), dtype=bool)
        lines = [
            _line("bias (reading less check)", self._limits.bias, "{:+z.0f} mL", len(read.person)),
            _line("lower limit of agreement", self._limits.lower, "{:+z.0f} mL", len(read.person)),
            _line("upper limit of agreement", self._limits.upper, "{:+z.0f} mL", len(read.person)),
        ]
        size_ml = limits_of_agreement(np.abs(self._errors_ml), read.person).bias
        lines.append(_line("mean absolute error", size_ml, "{:.0f} mL", len(read.person)))
        # Errors grow with the volume, so limits in mL are too wide for small ones and too narrow for large.
        if (large := read.check_ml >= _LARGE_ML).any():
            relative = limits_of_agreement(
                (self._errors_ml / np.maximum(read.check_ml, 1))[large], read.person[large]
            )
            for name, figure in (("lower", relative.lower), ("upper", relative.upper)):
                lines.append(
                    _line(f"{name} limit, of checks from {_LARGE_ML} mL", figure, "{:+z.0%}", large.sum())
                )
        full = read.check_ml >= read.limit_ml
        shares = {"coverage of the 90% interval": (self._covered, everyone)}
        for alarm, level_ml in (("full", read.volume_ml), ("may be full", read.high_ml)):
            shares[f'sensitivity of "{alarm}"'] = level_ml >= read.limit_ml, full
            shares[f'specificity of "{alarm}"'] = level_ml < read.limit_ml, ~full
        for name, (hits, among) in shares.items():
            lines.append(_line(name, share(hits[among], read.person[among]), "{:.0%}", among.sum()))
        return lines

    def bands(self) -> list[list[str]]:
        lines = []
        for low, high in pairwise(_BANDS_ML):
            if (among := (low <= self._read.check_ml) & (self._read.check_ml < high)).any():
                errors_ml = self._errors_ml[among]
                name = f"{low} and up" if high == np.inf else f"{low} to {high - 1}"
                figures = f"{errors_ml.mean():+z.0f}", f"{np.abs(errors_ml).mean():.0f}"
                lines.append([name, str(among.sum()), *figures, f"{self._covered[among].mean():.0%}"])
        return lines

    def write_report(self, path: Path) -> None:
        read, report = (
            self._read,
            Report("Agreement with volumes measured another way", simulated=self.simulated),
        )
        report.paragraph(" ".join(self.summary))
        report.table(FIGURES_HEADER, self.figures())
        report.paragraph(
            "The limits of agreement should hold 95% of errors. They and all intervals allow for repeated "
            'checks of one person. The alarm says "full" when the reading reaches the limit, and '
            '"may be full" when the top of its interval does.'
        )
        report.heading("Bias and limits of agreement")
        with report.plot("Bland-Altman plot. The bands are the 95% intervals of the three lines.") as axes:
            axes.scatter((read.volume_ml + read.check_ml) / 2, self._errors_ml, s=14, alpha=0.7)
            for name, figure in zip(("bias", "lower", "upper"), vars(self._limits).values(), strict=True):
                if np.isfinite(figure.value):
                    axes.axhline(figure.value, color=COLOURS[1], linestyle="-" if name == "bias" else "--")
                    label = f" {name} {figure.value:+z.0f}"
                    axes.text(1, figure.value, label, va="center", transform=axes.get_yaxis_transform())
                if np.isfinite(figure.low):
                    axes.axhspan(figure.low, figure.high, color=COLOURS[1], alpha=0.12, linewidth=0)
            axes.set(xlabel="mean of reading and check, mL", ylabel="reading less check, mL")

        report.heading("Error by volume")
        report.table(BANDS_HEADER, self.bands())
        caption = "Each reading with its 90% interval. Dashed: the alarm limit."
        with report.plot(caption, size_in=(7, 6)) as axes:
            for among, label in (
                (self._covered, "interval holds the check"),
                (~self._covered, "interval misses it"),
            ):
                check_ml = read.check_ml[among]
                dots = axes.scatter(check_ml, read.volume_ml[among], s=14, label=label, zorder=3)
                axes.vlines(
                    check_ml, read.low_ml[among], read.high_ml[among], color=dots.get_facecolor(), alpha=0.25
                )
            axes.axline((0, 0), slope=1, color="grey", linewidth=1)
            for limit_ml in set(read.limit_ml):
                axes.axhline(limit_ml, color="grey", linestyle="--", linewidth=1)
                axes.axvline(limit_ml, color="grey", linestyle="--", linewidth=1)
            axes.set(xlabel="check, mL", ylabel="reading, mL", xlim=(0, None), ylim=(0, None))
            axes.legend(loc="upper left")

        report.heading("Error by person")
        people, person = np.unique(read.person, return_inverse=True)
        biases_ml = np.bincount(person, self._errors_ml) / np.bincount(person)
        rank = np.argsort(np.argsort(biases_ml))
        with report.plot("People in order of their own bias. A dot is a check, a dash their mean.") as axes:
            axes.axhline(0, color="grey", linewidth=1)
            axes.scatter(rank[person], self._errors_ml, s=12, alpha=0.6)
            axes.scatter(rank, biases_ml, marker="_", s=80)
            axes.set_ylabel("reading less check, mL")
            axes.set_xticks(*((rank, [name[:20] for name in people]) if len(people) <= 60 else ([],)))
            axes.tick_params(axis="x", labelrotation=90, labelsize=8)
        report.save(path)


def _line(name: str, figure: Figure, style: str, count: int) -> list[str]:
    value, low, high = ("-" if np.isnan(number) else style.format(number) for number in figure)
    return [name, value, "-" if low == "-" else f"{low.removesuffix(' mL')} to {high}", str(count)]
