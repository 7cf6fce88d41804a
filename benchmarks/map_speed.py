"""Time a frame's way to a map, and the fit of its classifier, beside one scikit-learn QDA per element.

Both sides read the same field. Ours is timed with its features and its PCA; scikit-learn's with neither.

Example: OMP_NUM_THREADS=1 python benchmarks/map_speed.py kit4.model
"""

import argparse
import time

from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis

import vesica

CASES = 2000


def cpu_s(work, repeats=1):
    """The best of five, in processor time, which other programs disturb least."""
    times_s = []
    for _ in range(5 if repeats > 1 else 1):
        started_s = time.process_time()
        for _ in range(repeats):
            work()
        times_s.append((time.process_time() - started_s) / repeats)
    return min(times_s)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", help="of a tank scene, with learned features")
    model = vesica.load_model(parser.parse_args().model)
    cases = vesica.simulate(model.scene, CASES)
    fields, labels = model.features.field(cases.references_ohm, cases.frames_ohm), cases.inside[model.target]
    # scikit-learn refuses an element that is hardly ever inside, so it is timed on the others alone.
    usable = labels.sum(axis=0) > 3
    neighbours, labels = model.grid.neighbours()[usable], labels[:, usable]
    loop = []

    def fit_each():
        for reads, inside in zip(neighbours, labels.T, strict=True):
            components = PCA(2).fit_transform(fields[:, reads])
            loop.append(
                (QuadraticDiscriminantAnalysis(reg_param=0.05).fit(components, inside), components[:1].copy())
            )

    def fit_all():
        vesica.ElementClassifier(neighbours=neighbours).fit(fields, labels)

    reference, frame = cases.references_ohm[0], cases.frames_ohm[0]
    stack = cases.frames_ohm[:1000]
    loop_fit_s, fit_s = cpu_s(fit_each), cpu_s(fit_all, 2)
    loop_map_s = cpu_s(lambda: [qda.predict_proba(components) for qda, components in loop], 2)
    print(f"{len(model.grid)} elements; scikit-learn does {usable.sum()} of them")
    for work, ours_s, theirs_s in [
        ("one frame to a map", cpu_s(lambda: model.map(reference, frame), 500), loop_map_s),
        ("each of 1,000 frames at once", cpu_s(lambda: model.map(reference, stack), 2) / len(stack), None),
        (f"fitting on {CASES} cases", fit_s, loop_fit_s),
    ]:
        beside = (
            f"  scikit-learn {1e3 * theirs_s:7.0f} ms  {theirs_s / ours_s:5.0f} times" if theirs_s else ""
        )
        print(f"{work:29} {1e3 * ours_s:8.3f} ms{beside}")


if __name__ == "__main__":
    main()
