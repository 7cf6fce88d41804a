"""Simulate a scene and fit a model to it.

A scene is a TOML file or one of belt, kit4, ktc2023, ottawa and paper. Simulated cases and the network stay
in the work folder: an interrupted run resumes, and another method or target takes only its own fit.

Example: vesica train kit4 --out kit4.model
"""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="where to write the model")
    parser.add_argument(
        "--method",
        default="qda-pca",
        type=str.lower,
        help="ridge, lasso, elastic-net, lda, qda, rda, lda-pca, qda-pca (the default) or cart",
    )
    parser.add_argument(
        "--features",
        choices=("learned", "raw"),
        default="learned",
        help="what each element's classifier reads: a network's outputs (the default) or the voltages",
    )
    add_scene_arguments(parser)


def add_scene_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scene", metavar="SCENE", help="a built-in scene's name, or a TOML file")
    parser.add_argument(
        "--target",
        choices=("conductive", "resistive"),
        help="the kind of object to find (default: conductive, if the scene has such)",
    )
    parser.add_argument(
        "--seed", type=int, default=0, help="the same seed gives the same result (default: 0)"
    )
    parser.add_argument("--work-dir", type=Path, metavar="DIR", help="(default: ~/.cache/vesica)")


def run(args: argparse.Namespace) -> None:
    from reconstruction.model_file import save_model
    from reconstruction.scenes import load_scene
    from vesica.training.train import train

    scene = load_scene(args.scene)
    check_writable(args.out)
    model = train(
        scene,
        method=args.method,
        features=args.features,
        target=args.target,
        seed=args.seed,
        work_dir=args.work_dir,
    )
    save_model(model, args.out)
    print(f"{args.out}: finds {model.target} objects in {len(model.grid)} elements of scene {scene.name}")


def check_writable(path: Path) -> None:
    """Find out before minutes of work, not after."""
    import tempfile

    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder; give --out the name of a file")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise OSError(f"cannot write to {path.parent} ({error.strerror}); choose another --out") from None
