"""What the goggles' two recipes, the segmenter and the style trainer must all do."""

import shutil
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter
from programs import refused, visor, write_random_dinov2, write_random_vgg
from safetensors.numpy import load_file

pytestmark = pytest.mark.slow

TRAINERS = ["distill", "steady", "paper", "segmenter", "style"]
SIZE = (56, 48)


def draw_label(index: int, values: tuple[int, int] = (0, 255), scale: int = 1) -> Image.Image:
    label = Image.new("L", (SIZE[0] * scale, SIZE[1] * scale), values[0])
    ImageDraw.Draw(label).ellipse([scale * side for side in (8, 6, 30 + index, 32)], fill=values[1])
    return label


@pytest.fixture(scope="module")
def dataset(tmp_path_factory: pytest.TempPathFactory, picture) -> Path:
    root = tmp_path_factory.mktemp("dataset")
    write_random_dinov2(root / "dinov2")
    write_random_vgg(root / "vgg")
    for name in ("frames", "labels"):
        (root / name).mkdir()
    for index in range(4):
        picture(index, SIZE).save(root / f"frames/{index}.png")
        draw_label(index).save(root / f"labels/{index}.png")
    return root


def make_command(trainer: str, dataset: Path, frames: Path, output_directory: Path, steps: int = 2) -> list[object]:
    if trainer == "segmenter":
        command = ["segmenter", "train", frames, dataset / "labels"]
    elif trainer == "style":
        command = ["style", "train", dataset / "frames/0.png", frames, "--weights", dataset / "vgg", "--style-size", 32]
    else:
        command = ["goggles", "train", frames, frames, "--recipe", trainer, "--labels", dataset / "labels"]
        command += ["--weights", dataset / "dinov2"] * (trainer == "distill")
    return [*command, "--steps", steps, "--threads", 1, "--out", output_directory]


def get_model_path(trainer: str, output_directory: Path) -> Path:
    return output_directory / f"{trainer if trainer in ('segmenter', 'style') else 'goggles'}.safetensors"


@pytest.mark.parametrize("steps", [1, 2, 3])
@pytest.mark.parametrize("trainer", TRAINERS)
def test_a_run_of_a_few_steps_finishes(tmp_path: Path, dataset: Path, trainer: str, steps: int) -> None:
    visor(*make_command(trainer, dataset, dataset / "frames", tmp_path, steps))
    assert all(np.isfinite(weight).all() for weight in load_file(get_model_path(trainer, tmp_path)).values())


@pytest.mark.parametrize("trainer", TRAINERS)
def test_thumbnails_are_named_and_change_no_weight(tmp_path: Path, dataset: Path, picture, trainer: str) -> None:
    frames = Path(shutil.copytree(dataset / "frames", tmp_path / "frames"))
    picture(size=(32, 32)).save(frames / "1_small.png")
    picture(size=(6, 6)).save(frames / "icon.png")
    assert "warning" not in visor(*make_command(trainer, dataset, dataset / "frames", tmp_path / "expected")).stderr
    messages = visor(*make_command(trainer, dataset, frames, tmp_path / "actual")).stderr
    assert "1_small.png" in messages and "icon.png" in messages
    expected, actual = (get_model_path(trainer, tmp_path / name).read_bytes() for name in ("expected", "actual"))
    assert actual == expected


def test_the_domain_with_small_frames_is_named(tmp_path: Path, picture) -> None:
    command = ["goggles", "train", tmp_path / "large", tmp_path / "small", "--crop", 32, "--out", tmp_path / "run"]
    for name in ("large", "small"):
        (tmp_path / name).mkdir()
    picture(size=(80, 60)).save(tmp_path / "large/a.png")
    for side in (20, 33):
        picture(size=(side, side)).save(tmp_path / "small/a.png")
        refused(command, tmp_path / "small", "32x32")


def test_a_style_weight_of_zero_is_refused(tmp_path: Path, dataset: Path) -> None:
    refused([*make_command("style", dataset, dataset / "frames", tmp_path / "run"), "--style-weight", 0], "no style")
    assert not (tmp_path / "run").exists()


def draw_reduced_rectangle(box: tuple[int, int, int, int]) -> Image.Image:
    """Each odd coordinate of `box` gives an anti-aliased side."""
    label = Image.new("L", (2 * SIZE[0], 2 * SIZE[1]))
    label.paste(255, box)
    return label.reduce(2)


SMOOTHED_LABELS = {
    "rectangles": lambda index: draw_reduced_rectangle((10 + index, 20 + index // 2, 60, 70)),
    "one blend value": lambda index: draw_reduced_rectangle((10 + index, 20, 60, 70)),
    "one supersampled": lambda index: draw_label(index) if index else draw_label(index, scale=2).reduce(2),
    "ids 0 and 3": lambda index: draw_label(index, (0, 3), 3).resize(SIZE, Image.BILINEAR),
    "supersampled": lambda index: draw_label(index, scale=2).reduce(2),
    "small ids": lambda index: draw_label(index, (0, 7), 3).resize(SIZE, Image.BILINEAR),
    "lanczos": lambda index: draw_label(index, (60, 180), 3).resize(SIZE, Image.LANCZOS),
    "blurred": lambda index: draw_label(index).filter(ImageFilter.GaussianBlur(1)),
    "only one": lambda index: draw_label(index, scale=1 if index else 5).resize(SIZE, Image.BILINEAR),
}


def write_labels(directory: Path, draw: Callable[[int], Image.Image]) -> Path:
    directory.mkdir()
    for index in range(4):
        draw(index).save(directory / f"{index}.png")
    return directory


@pytest.mark.parametrize("kind", SMOOTHED_LABELS)
def test_smoothed_labels_are_refused(tmp_path: Path, dataset: Path, kind: str) -> None:
    labels = write_labels(tmp_path / "labels", SMOOTHED_LABELS[kind])
    refused(["segmenter", "train", dataset / "frames", labels, "--out", tmp_path / "run"], labels, "anti-aliasing")


def test_a_thin_class_between_two_others_is_a_class(tmp_path: Path, dataset: Path) -> None:
    def draw_outlined(index: int) -> Image.Image:
        label = draw_label(index)
        ImageDraw.Draw(label).ellipse((8, 6, 30 + index, 32), outline=128)
        return label

    labels = write_labels(tmp_path / "labels", draw_outlined)
    visor("segmenter", "train", dataset / "frames", labels, "--steps", 1, "--out", tmp_path / "run")
    assert "classes: 0 128 255" in visor("info", tmp_path / "run/segmenter.safetensors").stdout


@pytest.mark.parametrize("ids", [(0, 1, 2, 3), (1, 2, 3, 4, 5)])
def test_thin_bands_with_consecutive_ids_are_classes(tmp_path: Path, dataset: Path, ids: tuple[int, ...]) -> None:
    def draw_bands(index: int) -> Image.Image:
        label = Image.new("L", SIZE, ids[0])
        for band, value in enumerate(ids[1:]):
            label.paste(value, (0, 10 + 3 * index + 2 * band, *SIZE))
        return label

    labels = write_labels(tmp_path / "labels", draw_bands)
    visor("segmenter", "train", dataset / "frames", labels, "--steps", 1, "--out", tmp_path / "run")
    assert f"classes: {' '.join(map(str, ids))}\n" in visor("info", tmp_path / "run/segmenter.safetensors").stdout
