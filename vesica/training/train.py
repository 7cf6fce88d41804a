"""Train a model for any scene."""

from pathlib import Path

from reconstruction.classifiers.methods import check_method
from reconstruction.model import Model
from reconstruction.scenes import Scene, load_scene
from reconstruction.scenes.tank import Target
from vesica.training.tank.trainer import FeatureKind, TankTrainer
from vesica.training.work import check_seed, work_folder


def train(
    scene: Scene | str | Path,
    *,
    method: str = "qda-pca",
    features: FeatureKind = "learned",
    target: str | None = None,
    seed: int = 0,
    work_dir: str | Path | None = None,
) -> Model:
    """Simulate a scene and fit a model to it. The same seed gives the same model.

    The work folder keeps the cases and the network, so another method or target takes only its own fit.
    """
    scene = scene if isinstance(scene, Scene) else load_scene(scene)
    check_method(method)
    check_seed(seed)
    if features not in ("learned", "raw"):
        raise ValueError(f"features are 'learned' or 'raw', not {features!r}")
    if not scene.has_person:
        chosen = choose_target(scene, target)
        return TankTrainer(scene, seed, work_folder(work_dir)).model(method, features, chosen)
    if (features, target or "conductive") != ("learned", "conductive"):
        raise ValueError(
            f"scene {scene.name!r} has a person in it, whose tracker needs learned features; "
            "leave out the features and the target, or use a tank scene, such as paper"
        )
    from vesica.training.belt.run import train_belt  # Imports torch, which raw features do not need.

    return train_belt(scene, seed, work_folder(work_dir), method)


def choose_target(scene: Scene, target: str | None) -> Target:
    for each in scene.tank.targets:
        if target in (None, each):
            return each
    raise ValueError(
        f"scene {scene.name!r} has no {target} objects; choose {' or '.join(scene.tank.targets)}, "
        "or add the kind under [domain.objects]"
    )
