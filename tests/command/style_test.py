import json
import shutil

import numpy as np
import pytest
from PIL import Image
from programs import refused, visor, write_random_vgg
from safetensors.numpy import load_file, save_file


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    """Sequences in Sintel's layout, and a brief run on a random stand-in for VGG-19."""
    folder = tmp_path_factory.mktemp("style")
    write_random_vgg(folder / "vgg")
    visor(
        "record",
        "--env",
        "pillar",
        "--frames",
        6,
        "--episode-frames",
        3,
        "--out",
        folder / "set/clean",
        "--flow",
        folder / "set",
    )
    shutil.copy(folder / "set/clean/episode_0001/frame_0001.png", folder / "style.png")
    visor(*train(folder, folder / "run"), "--steady", "flow")
    return folder


def train(work, out, weights=None):
    flags = ["--steps", 2, "--crop", 32, "--style-size", 32, "--out", out, "--weights", weights or work / "vgg"]
    return ["style", "train", work / "style.png", work / "set/clean", *flags]


def test_eval_finds_the_flow_of_a_set_or_a_scene_and_draws_maps(work, tmp_path):
    model = work / "run/style.safetensors"
    whole = json.loads(visor("style", "eval", model, work / "set/clean", "--json", "--maps", tmp_path / "maps").stdout)
    scene = json.loads(visor("style", "eval", model, work / "set/clean/episode_0002", "--json").stdout)
    assert whole["frames"] == 6 and whole["shift_error"] > 0
    assert whole["scene"]["episode_0002"] == scene["temporal_error"] > 0
    assert [Image.open(file).size for file in (tmp_path / "maps").rglob("*.png")] == [(80, 60)] * 4
    refused(["style", "eval", model, work / "set/clean", "--maps", tmp_path / "maps"], "maps")
    refused(["style", "eval", model, work / "set"], "name a folder of frames")
    alone = visor("style", "eval", model, work / "style.png")
    assert "no optical flow" in alone.stderr and "temporal" not in alone.stdout


def test_apply_keeps_names_and_replaces_only_its_own_results(work, tmp_path):
    for _ in range(2):
        visor("style", "apply", work / "run/style.safetensors", work / "set/clean", "--out", tmp_path)
    assert Image.open(tmp_path / "episode_0002/frame_0003.png").size == (80, 60)
    refused(
        [
            "style",
            "apply",
            work / "run/style.safetensors",
            work / "set/clean/episode_0001/frame_0002.png",
            "--out",
            work / "style.png",
        ],
        "exists",
    )


def test_bad_flow_is_named(work, tmp_path):
    shutil.copytree(work / "set", tmp_path / "set")
    file = tmp_path / "set/flow/episode_0002/frame_0001.flo"
    evaluate = ["style", "eval", work / "run/style.safetensors", tmp_path / "set/clean"]
    file.write_bytes(file.read_bytes()[:-1])
    refused(evaluate, file, "cut off")
    shutil.rmtree(tmp_path / "set/occlusions")
    file.write_bytes(b"PIEH" + np.int32([2, 2]).tobytes() + bytes(32))
    refused(evaluate, file, "2x2", "80x60")
    file.unlink()
    refused(evaluate, file)


def test_wrong_weights_are_named(work, tmp_path):
    refused(train(work, tmp_path / "run")[:-2], "--weights", "https://")
    refused(train(work, tmp_path / "run", work / "run/style.safetensors"), "neither VGG-19")
    refused(train(work, tmp_path / "run", work / "style.png"), "style.png")
    weights = load_file(work / "vgg")
    save_file(weights | {"features.7.bias": np.zeros(3, np.float32)}, tmp_path / "vgg")
    refused(train(work, tmp_path / "run", tmp_path / "vgg"), "features.7.bias", "expected")
    refused(["style", "apply", work / "vgg", work / "style.png", "--out", tmp_path / "out.png"], "not a style network")
    assert not (tmp_path / "run").exists()
