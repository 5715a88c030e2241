import json

import numpy as np
import pytest
from PIL import Image
from programs import visor


@pytest.fixture(scope="module")
def rooms(tmp_path_factory):
    """The stand-in camera is dark, tinted and noisy, but what is brighter in the simulator is brighter in it too."""
    folder, rng = tmp_path_factory.mktemp("rooms"), np.random.default_rng(0)
    for seed, name in enumerate(("sim", "real")):
        visor("record", "--env", "office", "--camera", "32x28", "--frames", 300, "--seed", seed, "--out", folder / name)
    for file in sorted(folder.glob("real/*/*.png")):
        levels = (np.asarray(Image.open(file)) / 255) ** 2 * [0.7, 0.8, 1] + rng.normal(0, 0.03, (28, 32, 3))
        Image.fromarray(np.uint8(255 * levels.clip(0, 1))).save(file)
    return folder


@pytest.mark.parametrize("seed", range(5))
def test_steady_goggles_never_learn_a_photographic_negative(tmp_path, rooms, seed):
    flags = ["--recipe", "steady", "--seed", seed, "--threads", 1]
    visor("goggles", "train", rooms / "sim", rooms / "real", *flags, "--out", tmp_path)
    report = json.loads(visor("goggles", "eval", tmp_path / "goggles.safetensors", rooms / "real", "--json").stdout)
    assert report["brightness_correlation"] > 0.5
