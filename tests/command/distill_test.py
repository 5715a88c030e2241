"""The default recipe through the command, with a random stand-in for DINOv2."""

import json
import os
import shutil

import numpy as np
import pytest
from PIL import Image
from programs import refused, visor, write_random_dinov2
from safetensors.numpy import load_file

GREY, RED, BLUE, GREEN = (150, 150, 150), (220, 30, 30), (40, 60, 200), (30, 200, 60)


def write_frames(directory, colors, mode="RGB"):
    """Frame k has a square of colors[0] from column k, and one of colors[1] from column 22."""
    directory.mkdir()
    for index in range(16):
        pixels = np.full((28, 36, 3), GREY, np.uint8)
        pixels[3:13, index : index + 10], pixels[16:26, 22:32] = colors
        Image.fromarray(pixels).convert(mode).save(directory / f"{index}.png")
    return directory


@pytest.fixture(scope="module")
def simulator(tmp_path_factory):
    return write_frames(tmp_path_factory.mktemp("distill") / "sim", (RED, BLUE))


@pytest.fixture
def train(tmp_path, simulator, dinov2):
    def run_training(real, name, *flags, **options):
        words = ["goggles", "train", simulator, real, "--weights", dinov2, "--threads", 1, "--out", tmp_path / name]
        return visor(*words, *flags, **options).stderr

    return run_training


def read_translated_pixel(run, frame, x, y):
    visor("goggles", "apply", run / "goggles.safetensors", frame, "--out", run / "seen.png")
    return np.asarray(Image.open(run / "seen.png"))[y, x].astype(int)


def make_point_pair(real_x=5, real_y=8, frame="0.png"):
    return {"real": {"frame": frame, "x": real_x, "y": real_y}, "sim": {"frame": "0.png", "x": 27, "y": 21}}


def test_without_weights_the_error_says_what_to_do(tmp_path, frames):
    words = ["goggles", "train", *frames, "--out", tmp_path / "run"]
    environment = os.environ | {"HF_HUB_CACHE": str(tmp_path / "hub")}
    refused(words, "facebook/dinov2-small", "--weights", "--recipe steady", env=environment)
    refused([*words, "--weights", tmp_path / "missing"], "missing", "No such file")
    refused([*words, "--weights", frames[0] / "0.png"], "0.png")
    assert not list((tmp_path / "run").iterdir())


def test_options_of_another_recipe_are_refused(tmp_path, frames, dinov2):
    words = ["goggles", "train", *frames, "--out", tmp_path]
    refused([*words, "--cycle", 5], "no cycle loss", "--recipe steady")
    refused([*words, "--recipe", "steady", "--weights", dinov2], "only to the distill recipe")
    for flag in ("--steps", "--batch", "--lr"):
        refused([*words, flag, 0], "found 0")


def test_a_stored_run_keeps_its_recipe(frames, goggles, paper_goggles):
    for model in (goggles, paper_goggles):
        assert "kept" in visor("goggles", "train", *frames, "--out", model.parent, "--steps", 5).stdout


def test_training_ends_with_the_verdict_that_eval_repeats(tmp_path, simulator, train, dinov2, goggles):
    messages, model = train(simulator, "run", "--steps", 150), tmp_path / "run/goggles.safetensors"
    assert np.abs(read_translated_pixel(tmp_path / "run", simulator / "0.png", 5, 8) - RED).max() < 40
    verdict = (tmp_path / "run/verdict.txt").read_text()
    assert verdict.startswith("verdict: drive\n") and messages.endswith(verdict)
    report = json.loads(visor("goggles", "eval", model, simulator, "--json", "--sheet", tmp_path / "a.png").stdout)
    assert report["verdict"] == "drive" and report["reasons"][0] in verdict
    assert (tmp_path / "a.png").read_bytes() == (tmp_path / "run/verdict.png").read_bytes()
    refused(["goggles", "eval", model, simulator, "--sheet", tmp_path / "a.png"], "does not exist yet")
    assert "at least 16 frames" in visor("goggles", "eval", model, simulator / "0.png").stdout

    untrained = ["goggles", "eval", goggles, simulator]
    assert "verdict: unknown" in visor(*untrained).stdout
    assert "verdict: do not drive" in visor(*untrained, "--sim", simulator, "--weights", dinov2).stdout


def test_the_teacher_is_reused_and_a_damaged_one_is_rebuilt(tmp_path, simulator, train):
    options = {"env": os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}}
    grey = write_frames(tmp_path / "grey", (RED, BLUE), "L")
    for index in range(3, 16):
        (grey / f"{index}.png").unlink()
    assert "simulator frame" in train(grey, "first", "--steps", 2, **options)
    assert "simulator frame" not in train(grey, "second", "--steps", 2, **options)
    (teacher,) = tmp_path.glob("cache/visor/teachers/*.safetensors")
    teacher.write_bytes(teacher.read_bytes()[:-4] + b"1234")
    assert "simulator frame" in train(grey, "third", "--steps", 2, **options)
    assert len({(tmp_path / name / "goggles.safetensors").read_bytes() for name in ("first", "second", "third")}) == 1

    other = write_random_dinov2(tmp_path / "other.safetensors", seed=1)
    words = ["goggles", "train", simulator, grey, "--steps", 2, "--weights", other, "--out", tmp_path / "first"]
    refused(words, "different run (weights was")


def test_the_verdict_finds_weights_that_moved_between_runs(tmp_path, simulator, dinov2):
    options = {"env": os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}}
    weights = shutil.copy(dinov2, tmp_path / "weights")
    for name in ("first", "second"):
        weights = shutil.move(weights, tmp_path / f"{name}.safetensors")
        words = ["goggles", "train", simulator, simulator, "--steps", 2, "--weights", weights, "--out", tmp_path / name]
        visor(*words, **options)
    assert (
        "unknown" not in visor("goggles", "eval", tmp_path / "second/goggles.safetensors", simulator, **options).stdout
    )


def test_a_marked_point_decides_an_objects_class(tmp_path, train):
    real = write_frames(tmp_path / "real", (RED, GREEN))
    (tmp_path / "points.json").write_bytes(b"\xef\xbb\xbf" + json.dumps([make_point_pair()]).encode() + b"\r\n")
    train(real, "run", "--steps", 150, "--points", tmp_path / "points.json")
    assert np.abs(read_translated_pixel(tmp_path / "run", real / "7.png", 12, 8) - BLUE).max() < 60
    report = visor("goggles", "eval", tmp_path / "run/goggles.safetensors", real).stdout
    assert "almost nothing in these frames resembles what is red" in report and "lost" not in report


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (json.dumps([make_point_pair(36, 0)]).encode(), "outside '0.png'"),
        (json.dumps([make_point_pair(0.4, 0.5)]).encode(), "look like fractions"),
        (json.dumps([make_point_pair("5")]).encode(), "entry 1, real"),
        (json.dumps([make_point_pair(frame="99.png")]).encode(), "'99.png' is not one of the frames"),
        (json.dumps([make_point_pair()]).encode("utf-16"), "UTF-16"),
        (json.dumps([make_point_pair()] * 101).encode(), "1 to 100"),
        (b'[\n{"real": }]', "line 2"),
        (b"[7]", "entry 1"),
    ],
)
def test_a_bad_point_file_is_refused_before_any_work(tmp_path, simulator, contents, cause):
    (tmp_path / "points.json").write_bytes(contents)
    words = ["goggles", "train", simulator, simulator, "--points", tmp_path / "points.json", "--out", tmp_path / "run"]
    refused(words, "points.json", cause)
    assert not (tmp_path / "run").exists()


def test_labels_replace_the_palette(tmp_path, simulator, train):
    labels = write_frames(tmp_path / "labels", (RED, RED))
    real = shutil.copytree(simulator, tmp_path / "real", ignore=shutil.ignore_patterns("1*"))
    train(real, "run", "--steps", 2, "--labels", labels)
    colors = (load_file(tmp_path / "run/checkpoint.safetensors")["classes.colors"] + 1) * 127.5
    assert colors == pytest.approx(np.array([GREY, np.mean([RED, BLUE], axis=0)]), abs=0.5)
