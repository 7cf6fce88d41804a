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
    "The hard set": ({}, 0.5, 2000),
    "Only objects of 30-40 mm": ({"diameter_mm": (30, 40)}, 0.5, 500),
    "Only concave objects": ({"shapes": ("concave",)}, 0.5, 500),
    "Only behind foam": ({}, 1, 500),
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", nargs="+")
    models = [vesica.load_model(path) for path in parser.parse_args().models]
    print("| set | objects | cases | Dice | marked over true area: mean | median |\n" + "| --- " * 6 + "|")
    for name, (objects, foam_share, count) in SETS.items():
        scene = vesica.load_scene("kit4").model_dump()
        scene["domain"]["objects"] |= HARD | objects
        scene["domain"]["layer"]["share"] = foam_share
        cases = vesica.simulate(vesica.Scene.model_validate(scene), count, seed=2024)
        for model in models:
            held = cases.inside[model.target].any(axis=1)
            measures = vesica.map_measures(cases.maps(model)[held], cases.inside[model.target][held])
            area = measures["detection_prevalence"] / measures["prevalence"]
            figures = (f"{each:.3f}" for each in (measures["f1"].mean(), area.mean(), np.median(area)))
            print(f"| {name} | {model.target} | {held.sum()} | {' | '.join(figures)} |")


if __name__ == "__main__":
    main()
