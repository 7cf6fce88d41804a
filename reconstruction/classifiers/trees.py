"""CART: scikit-learn grows each element's tree on Gini impurity, and the trees are joined into one table."""

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from sklearn.tree import DecisionTreeClassifier
from tqdm import tqdm

from reconstruction.classifiers.fitted import Floats, Trees

SETTINGS = {"max_depth": 12, "min_samples_leaf": 5, "random_state": 0}
_SUREST = 1e-4  # A pure leaf would have infinite log-odds.


def fit_trees(fields: Floats, labels: NDArray[np.bool_], neighbours: NDArray[np.intp] | None) -> Trees:
    columns = np.asfortranarray(fields, np.float32)
    reads = [None] * labels.shape[1] if neighbours is None else neighbours
    grown = Parallel(n_jobs=-1, require="sharedmem", return_as="generator")(
        delayed(_grow)(columns, inside, read) for inside, read in zip(labels.T, reads, strict=True)
    )
    trees = list(tqdm(grown, "fitting", len(reads), unit="tree", leave=False, delay=2))
    roots = np.cumsum([0] + [len(tree.position) for tree in trees[:-1]], dtype=np.int32)
    return Trees(
        roots=roots,
        position=np.concatenate([tree.position for tree in trees]),
        threshold=np.concatenate([tree.threshold for tree in trees]),
        children=np.concatenate([tree.children + root for tree, root in zip(trees, roots, strict=True)]),
        leaf_log_odds=np.concatenate([tree.leaf_log_odds for tree in trees]),
    )


def _grow(fields: Floats, inside: NDArray[np.bool_], read: NDArray[np.intp] | None) -> Trees:
    fitted = DecisionTreeClassifier(**SETTINGS).fit(fields if read is None else fields[:, read], inside)
    tree = fitted.tree_
    children = np.c_[tree.children_left, tree.children_right]
    position = tree.feature.clip(0)
    share = (tree.value[:, 0] @ fitted.classes_).clip(_SUREST, 1 - _SUREST)
    # Rounded down, a threshold splits single-precision values as it did before.
    threshold = tree.threshold.astype(np.float32)
    threshold = np.where(threshold > tree.threshold, np.nextafter(threshold, np.float32(-np.inf)), threshold)
    return Trees(
        roots=np.zeros(1, np.int32),
        position=(position if read is None else read[position]).astype(np.int32),
        threshold=threshold,
        children=np.where(children < 0, np.arange(len(children))[:, None], children).astype(np.int32),
        leaf_log_odds=np.log(share / (1 - share)).astype(np.float32),
    )
