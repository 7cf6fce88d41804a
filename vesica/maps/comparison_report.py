"""The report of `vesica compare`."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from reconstruction.classifiers.methods import METHODS
from reconstruction.features.channels import Channels
from reconstruction.measures import Doubles
from vesica.html_report import COLOURS, Report
from vesica.maps.comparison import FALSE_POSITIVE_RATES, KINDS, Comparison
from vesica.maps.paper import PAPER
from vesica.maps.pictures import Painter
from vesica.training.tank.trainer import FeatureKind

_MEASURES = {
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Positive predictive value (precision)",
    "negative_predictive_value": "Negative predictive value",
    "f1": "F1 (Dice)",
    "prevalence": "Prevalence",
    "detection_rate": "Detection rate",
    "detection_prevalence": "Detection prevalence",
    "balanced_accuracy": "Balanced accuracy",
    "auc": "Area under the ROC curve",
    "kappa": "Cohen's kappa",
    "mcnemar": "McNemar's χ², as in equation 34",
    "mcnemar_corrected": "McNemar's χ², with continuity correction",
    "mae": "Mean absolute error",
    "mse": "Mean squared error",
    "ssim": "Structural similarity",
    "psnr_db": "Peak signal-to-noise ratio, dB",
}
_KIND_NAMES = {"raw": "raw voltages", "learned": "learned features"}
_LINEAR = ("ridge", "lasso", "elastic-net", "lda", "rda", "lda-pca")


def write_report(comparison: Comparison, path: Path) -> None:
    scene = comparison.scene
    report = Report(f"Nine classifiers on scene {scene.name}", simulated=True)
    report.paragraph(
        f"Each of {len(comparison.grid)} elements has a classifier for {comparison.target} objects. All read "
        f"{len(Channels(scene))} voltages, either raw or through a network, and learn from "
        f"{scene.tank.training.cases} simulated cases (seed {comparison.seed}). They are scored on "
        f"{len(comparison.truth)} other cases that hold such an object, on finer meshes. An element "
        "is marked at a probability of 0.5. On learned features the log-odds are calibrated; on raw voltages "
        "they are left as the method gives them."
    )
    report.paragraph(
        "The paper is doi:10.3390/s23031553. Each of its figures describes one picture from its own "
        "simulation, which it does not publish, so it is set here beside a distribution over many."
    )
    for section in (_kappa, _agreement, _pictures, _curves, _all_measures):
        section(report, comparison)
    report.save(path)


def _kappa(report: Report, comparison: Comparison) -> None:
    report.heading("Cohen's kappa")
    rows = []
    for method, name in METHODS.items():
        raw, learned = (comparison.measure(kind, method, "kappa") for kind in KINDS)
        paper = PAPER["kappa"][method]
        times = " / ".join(f"{comparison.results[kind, method].fit_s:.0f}" for kind in KINDS)
        rows.append(
            [name, f"{paper:.3f}", _spread(raw), f"{(raw >= paper).mean():.0%}", _spread(learned), times]
        )
    header = ["Method", "Paper's picture", "Raw", "Raw cases as good as the paper's", "Learned", "Fit, s"]
    report.table(header, rows, "The mean, and in brackets the 10th and 90th percentiles.")
    with report.plot("Kappa over the unseen cases. Whiskers span the 5th to 95th percentile.") as axes:
        places = np.arange(len(METHODS))
        for kind, shift, colour in zip(KINDS, (-0.18, 0.18), COLOURS, strict=False):
            axes.boxplot(
                [comparison.measure(kind, method, "kappa") for method in METHODS],
                positions=places + shift,
                widths=0.3,
                whis=(5, 95),
                showfliers=False,
                patch_artist=True,
                boxprops={"facecolor": colour},
                medianprops={"color": "black"},
                label=_KIND_NAMES[kind],
            )
        paper_figures = [PAPER["kappa"][method] for method in METHODS]
        axes.scatter(
            places - 0.18,
            paper_figures,
            s=120,
            c="gold",
            marker="*",
            edgecolors="black",
            zorder=3,
            label="paper",
        )
        axes.set_xticks(places, METHODS)
        axes.set_ylabel("kappa")
        axes.figure.legend(loc="outside upper center", ncols=3)


def _agreement(report: Report, comparison: Comparison) -> None:
    report.heading("Where we agree with the paper, and where we do not")
    rows = [
        [claim, "agree" if holds else "do not agree", found] for claim, holds, found in _claims(comparison)
    ]
    report.table(["In the paper", "We", "Here, on raw voltages"], rows)


def _claims(comparison: Comparison) -> Iterator[tuple[str, bool, str]]:
    def mean(method: str, measure: str = "kappa", kind: FeatureKind = "raw") -> float:
        return float(comparison.measure(kind, method, measure).mean())

    linear, best = max(_LINEAR, key=mean), max(METHODS, key=mean)
    yield (
        "QDA does better than the linear methods and RDA",
        mean("qda") > mean(linear),
        f"Mean kappa is {mean('qda'):.3f} for QDA and {mean(linear):.3f} for {METHODS[linear]}, their best.",
    )
    yield (
        "CART does best on simulated data",
        best == "cart",
        f"The best is {METHODS[best]}, at {mean(best):.3f}"
        + ("." if best == "cart" else f"; CART has {mean('cart'):.3f}."),
    )
    yield (
        "A PCA does not harm QDA",
        mean("qda-pca") > mean("qda") - 0.02,
        f"Mean kappa is {mean('qda-pca'):.3f} with it and {mean('qda'):.3f} without.",
    )
    yield (
        "LDA does better than logistic regression",
        mean("lda") > (logistic := max(mean(method) for method in _LINEAR[:3])),
        f"Mean kappa is {mean('lda'):.3f} for LDA and {logistic:.3f} for the best logistic regression.",
    )
    eight = float(comparison.explained["raw"][:8][-1])
    yield "Eight components explain the variance", eight > 0.99, f"They explain {eight:.2%}."
    area = mean("qda-pca", "detection_prevalence") / mean("qda-pca", "prevalence")
    yield "QDA with PCA marks 1.3 times the true area", 1 < area < 1.6, f"It marks {area:.1f} times the area."
    kappa, paper = comparison.measure("raw", "qda-pca", "kappa"), PAPER["kappa"]["qda-pca"]
    yield (
        f"QDA with PCA reaches a kappa of {paper}",
        float(np.median(kappa)) >= paper - 0.05,
        f"{(kappa >= paper).mean():.0%} of cases reach it; the median is {np.median(kappa):.3f} and the best "
        f"{kappa.max():.3f}. On learned features the mean is {mean('qda-pca', kind='learned'):.3f}.",
    )
    least = min(mean(method, "ssim") for method in METHODS)
    yield "Every method has a structural similarity of 1.00", least > 0.99, f"Means go down to {least:.2f}."


def _pictures(report: Report, comparison: Comparison) -> None:
    report.heading("Pictures")
    painter, count = Painter(comparison.scene, comparison.grid), len(comparison.conductivity["plain"])
    truth = comparison.truth[:count].astype(np.float32)
    note = "The first unseen cases, not chosen. Yellow is a probability of 1; dots are electrodes."
    figures = {
        f"On {_KIND_NAMES[kind]}. {note}": {
            method: (comparison.results[kind, method].pictures, "probability") for method in METHODS
        }
        for kind in KINDS
    }
    hybrid = "Gauss-Newton images, plain and with the default map as prior. Red conducts more than the water."
    figures[hybrid] = {
        name: (images, "conductivity_ratio") for name, images in comparison.conductivity.items()
    }
    aspect = comparison.scene.tank.radius_mm[1] / comparison.scene.tank.radius_mm[0]
    for caption, methods in figures.items():
        rows = {"truth": (truth, "probability")} | methods
        size_in = 1.9 * count + 0.5, 1.9 * aspect * len(rows)
        with report.plot(caption, len(rows), count, size_in, squeeze=False) as panels:
            for row, (name, (images, style)) in zip(panels, rows.items(), strict=True):
                for axes, values in zip(row, images, strict=True):
                    painter.draw(axes, values, style)
                    axes.set(xticks=[], yticks=[])
                row[0].set_ylabel(name)


def _curves(report: Report, comparison: Comparison) -> None:
    report.heading("ROC curves and explained variance")
    with report.plot("ROC curves over all elements of all unseen cases.", 1, 2, sharey=True) as panels:
        for axes, kind in zip(panels, KINDS, strict=True):
            for index, method in enumerate(METHODS):
                style = {
                    "color": COLOURS[index % 5],
                    "linestyle": "-" if index > 4 else "--",
                    "label": method,
                }
                axes.semilogx(FALSE_POSITIVE_RATES, comparison.results[kind, method].roc, **style)
            axes.set(title=_KIND_NAMES[kind], xlabel="1 − specificity")
            axes.xaxis.set_major_formatter("{x:g}")
        panels[0].set_ylabel("sensitivity")
        panels[1].legend()
    caption = "Variance explained: of all voltages, and of the learned field around an element."
    with report.plot(caption, 1, 2, (9, 3)) as panels:
        for axes, kind in zip(panels, KINDS, strict=True):
            shares = comparison.explained[kind][:16]
            axes.plot(range(1, len(shares) + 1), 100 * shares, "o-")
            axes.set(title=_KIND_NAMES[kind], xlabel="principal components", ylabel="% of the variance")
            axes.locator_params(axis="x", integer=True)


def _all_measures(report: Report, comparison: Comparison) -> None:
    report.heading("Every measure")
    report.paragraph(
        "The mean, and in brackets the 10th and 90th percentiles, over the cases that define the measure: "
        "an empty map has no precision."
    )
    for measure, title in _MEASURES.items():
        rows = [
            [
                name,
                f"{PAPER[measure][method]:g}" if method in PAPER[measure] else "–",
                *(_spread(comparison.measure(kind, method, measure)) for kind in KINDS),
            ]
            for method, name in METHODS.items()
        ]
        report.table(["Method", "Paper's picture", "Raw", "Learned"], rows, title)


def _spread(values: Doubles) -> str:
    if not len(values):
        return "–"
    digits = 3 if np.abs(values).max() <= 1 else 1
    low, high = np.percentile(values, [10, 90])
    return f"{values.mean():.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"
