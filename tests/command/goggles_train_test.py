import signal
import subprocess
import time

import pytest
from programs import VISOR, fails_midway, refused, visor

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
@pytest.mark.parametrize("recipe", ["distill", "steady"])
def test_an_interrupted_run_ends_with_the_same_bits(tmp_path, frames, dinov2, number, status, recipe):
    flags = ["--weights", dinov2] if recipe == "distill" else ["--recipe", recipe]
    words = ["goggles", "train", *frames, *flags, "--steps", "150", "--threads", "1", "--out"]
    visor(*words, tmp_path / "straight")
    with subprocess.Popen([VISOR, *words, tmp_path / "broken"], stderr=subprocess.DEVNULL) as child:
        while not (tmp_path / "broken/samples").exists() and child.poll() is None:
            time.sleep(0.001)
        child.send_signal(number)
    assert child.returncode == status
    assert ("resuming from step" in visor(*words, tmp_path / "broken").stderr) == (number == signal.SIGINT)
    for name in ("goggles.safetensors", "log.csv", "samples/step_150.png"):
        assert (tmp_path / "broken" / name).read_bytes() == (tmp_path / "straight" / name).read_bytes()


def test_a_different_run_is_refused(frames, goggles):
    before = goggles.read_bytes()
    refused(["goggles", "train", *frames, "--out", goggles.parent, "--steps", 5, "--seed", 1], "seed was 0")
    refused(["goggles", "train", *frames[::-1], "--out", goggles.parent, "--steps", 5], "different run")
    assert goggles.read_bytes() == before


def test_bad_input_is_named_before_any_work(tmp_path, frames, picture):
    folder, run = tmp_path / "frames", tmp_path / "run"
    words = ["goggles", "train", frames[0], folder, "--out", run]
    refused(words, folder, "No such file")
    folder.mkdir()
    refused(words, folder, "no pictures")
    picture(size=(20, 90)).save(folder / "a.jpg")
    refused(words, "a.jpg", "20x90", "24x24")
    picture().save(folder / "a.jpg")
    refused([*words, "--preset", "paper", "--recipe", "paper"], "smaller than the crop of 256x256")
    refused([*words, "--crop", 30], "multiple of 4")
    refused([*words, "--shift", "nan"], "shift_weight must be finite")
    refused([*words, "--steps", "many"], "--steps", status=2)
    (folder / "b.jpg").write_bytes((folder / "a.jpg").read_bytes()[:-40])
    refused(words, "b.jpg", "cut off")
    assert not run.exists()


def test_a_diverging_run_stops_and_names_the_loss(tmp_path, frames):
    flags = ["--recipe", "steady", "--lr", "1e30", "--steps", 20]
    fails_midway(["goggles", "train", *frames, "--out", tmp_path, *flags], "loss is")
    assert "checkpoint" in visor("info", tmp_path / "checkpoint.safetensors").stdout
