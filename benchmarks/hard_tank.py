"""Score kit4 models on hard simulated cases: small, crowded, concave and behind foam.

The cases come from finer meshes and other random numbers than any training.

Example: python benchmarks/hard_tank.py kit4-conductive.model kit4-resistive.model
"""

import argparse

import numpy as np

import vesica

HARD = {"most": 4, "diameter_mm": (30, 90), "shapes": ("circle", "ellipse", "polygon", "concave")}
# Changes to the objects, the share of tanks with foam, and the number of cases.
SETS = {
    "the hard set": ({}, 0.5, 2000),
    "only 30-40 mm": ({"diameter_mm": (30, 40)}, 0.5, 500),
    "only concave": ({"shapes": ("concave",)}, 0.5, 500),
    "only behind foam": ({}, 1, 500),
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", nargs="+")
    models = [vesica.load_model(path) for path in parser.parse_args().models]
    for name, (objects, foam_share, count) in SETS.items():
        scene = vesica.load_scene("kit4").model_dump()
        scene["domain"]["objects"] |= HARD | objects
        scene["domain"]["layer"]["share"] = foam_share
        cases = vesica.simulate(vesica.Scene.model_validate(scene), count, seed=2024)
        for model in models:
            inside = cases.inside[model.target]
            held = inside.any(axis=1)
            marked, inside = cases.maps(model)[held] >= 0.5, inside[held]
            dice = 2 * (marked & inside).sum(axis=1) / (marked.sum(axis=1) + inside.sum(axis=1))
            area = marked.sum(axis=1) / inside.sum(axis=1)
            print(
                f"{name:17} {model.target:10} {held.sum():4} cases  Dice {dice.mean():.3f}"
                f"  marked / true area: mean {area.mean():.3f}, median {np.median(area):.3f}"
            )


if __name__ == "__main__":
    main()
