import json

import numpy as np
import pytest
from PIL import Image
from programs import refused, visor
from safetensors.numpy import load_file

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    root = tmp_path_factory.mktemp("office")
    flags = ["--camera", "48x36", "--frames", 40, "--flow", root / "flow"]
    visor("record", "--env", "office", "--out", root / "frames", "--labels", root / "labels", *flags)
    return root


def relabelled(office, folder, convert, name=lambda path: path.name):
    for path in (office / "labels").rglob("*.png"):
        (folder / path.parent.name).mkdir(parents=True, exist_ok=True)
        convert(np.asarray(Image.open(path))[..., 0]).save(folder / path.parent.name / name(path))
    return folder


def with_palette(ids):
    image = Image.fromarray(ids).convert("P")
    image.putpalette([level for k in range(8) for level in (30 * k, 255 - 30 * k, 7)])
    return image


def test_a_segmenter_learns(tmp_path, office):
    visor("segmenter", "train", office / "frames", office / "labels", "--out", tmp_path, "--steps", 150, "--plain")
    words = ["segmenter", "eval", tmp_path / "segmenter.safetensors", office / "frames"]
    assert json.loads(visor(*words, office / "labels", "--json").stdout)["pixel_accuracy"] > 0.85
    refused([*words, relabelled(office, tmp_path / "other", with_palette)], "none of these labels")


def test_every_kind_of_label_gives_the_same_classes(tmp_path, office):
    kinds = {
        "grey": Image.fromarray,
        "red": lambda ids: Image.fromarray(np.stack([ids, 0 * ids, 0 * ids], -1)),
        "wide": lambda ids: Image.fromarray(256 + ids.astype(np.uint16)),
        "palette": with_palette,
        "colours": lambda ids: with_palette(ids).convert("RGBA"),
    }
    weights = set()
    for kind, convert in kinds.items():
        labels = relabelled(office, tmp_path / kind, convert, lambda path: path.stem + "_L.png")
        visor("segmenter", "train", office / "frames", labels, "--out", tmp_path / f"{kind}-run", "--steps", 3)
        weights.add(load_file(tmp_path / f"{kind}-run/segmenter.safetensors")["aspp.0.weight"].tobytes())
    assert len(weights) == 1


def test_a_bad_label_is_named(tmp_path, office):
    labels = relabelled(office, tmp_path / "labels", Image.fromarray)
    words = ["goggles", "train", office / "frames", office / "frames", "--labels", labels, "--out", tmp_path / "run"]
    bad = labels / "episode_0002/frame_0003.png"
    Image.new("L", (5, 5)).save(bad)
    refused(words, bad, "5x5", "48x36")
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (36, 48, 3), dtype=np.uint8)).save(bad)
    refused(words, bad, "smoothed")
    bad.unlink()
    refused(words, "episode_0002/frame_0003.png", "no label")
    assert not (tmp_path / "run").exists()


def test_goggles_train_a_segmenter_and_reuse_it(tmp_path, office):
    words = ["goggles", "train", office / "frames", office / "frames", "--recipe", "steady", "--steps", 10, "--out"]
    visor(*words, tmp_path / "a", "--labels", office / "labels")
    visor(*words, tmp_path / "b", "--segmenter", tmp_path / "a/segmenter.safetensors")
    visor(*words, tmp_path / "c")
    first, second, without = (load_file(tmp_path / run / "goggles.safetensors")["gain.weight"] for run in "abc")
    assert not np.array_equal(first, without) and not np.array_equal(second, without)


def test_the_papers_baselines_use_their_losses(tmp_path, office):
    words = ["goggles", "train", office / "frames", office / "frames", "--steps", 4, "--out", tmp_path]
    refused([*words, "--real-flow", office / "flow"], "paper's recipe")
    refused([*words, "--recipe", "paper", "--real-flow", office / "labels"], "frame_0001.flo")
    visor(*words, "--recipe", "paper", "--labels", office / "labels", "--real-flow", office / "flow", "--batch", 2)
    log = np.genfromtxt(tmp_path / "log.csv", delimiter=",", names=True)
    assert log["semantic"].min() > 0 and log["temporal"].min() > 0


def test_a_policy_looks_through_goggles(tmp_path, office, goggles, office_policy):
    words = ["agent", "play", office_policy, "--env", "office-lab", "--goggles", goggles, "--max-steps", 2]
    assert "episodes: 5" in visor(*words, "--out", tmp_path / "play.mp4").stdout
    report = json.loads(
        visor("goggles", "eval", goggles, office / "frames", "--policy", office_policy, "--json").stdout
    )
    assert report["frames"] == 40 and 0 <= report["shift_flips"] <= 1 and 0 <= report["frame_flips"] <= 1
    assert ("the action never changes" in report["warnings"]) == (report["frame_flips"] == 0)
