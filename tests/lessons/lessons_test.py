"""Each lesson shows what its page claims."""

import re
from xml.etree import ElementTree

import pytest
from PIL import Image
from programs import BUILD, ROOT, run
from pytest import approx


@pytest.fixture
def lesson(tmp_path):
    def figures_of(name):
        printed = run(BUILD / f"bin/lesson_{name}", cwd=tmp_path).stdout
        picture = tmp_path / printed.splitlines()[-1].removeprefix("wrote ")
        if picture.suffix == ".png":
            assert len(Image.open(picture).getcolors(1 << 24)) > 2
        else:
            assert all(line.get("points") for line in ElementTree.parse(picture).findall(".//{*}polyline") or [{}])
        return {name: float(value) for name, value in re.findall(r"^(.+): (-?\d[-+.\de]*)$", printed, re.M)}

    return figures_of


def test_each_lesson_is_short_and_has_a_page_and_a_test():
    for source in (ROOT / "examples/lessons").glob("*.cpp"):
        assert len(source.read_text().splitlines()) < 120
        assert "## Exercises" in (ROOT / "docs/lessons" / f"{source.stem}.md").read_text()
        assert f"test_{source.stem}" in globals()


def test_the_own_environment_example(tmp_path):
    assert run(BUILD / "bin/own_environment", cwd=tmp_path).stdout == "success rate 1.00\n"


def test_1_autograd(lesson):
    f = lesson("1_autograd")
    assert f["dL/dw by the tape"] == approx(f["dL/dw by hand"]) != 0
    assert (f["learnt w"], f["learnt b"]) == approx((2, -0.5), abs=0.01)
    assert (f["the right rule passes"], f["a wrong rule passes"]) == (1, 0)
    assert f["least error, central"] < f["least error, one-sided"] / 10


def test_2_convolution(lesson):
    f = lesson("2_convolution")
    assert f["<conv(x), y>"] == approx(f["<x, transposed(y)>"], rel=0.01)
    assert f["largest gap between the transpose and the gradient"] < 1e-5 and f["largest error in the kernel"] < 1e-4
    assert (f["brightest over darkest, kernel 3"], f["brightest over darkest, kernel 4"]) == (4, 1)


def test_3_instance_norm(lesson):
    f = lesson("3_instance_norm")
    assert f["largest gap between the gradients"] < 1e-5
    assert f["overlap with the discs, without it"] < 0.5 and f["overlap with the discs, with the norm"] > 0.98


def test_4_adam(lesson):
    f = lesson("4_adam")
    assert f["final loss, Adam"] < f["final loss, momentum"] < 1e-3 < 1 < f["final loss, descent"]
    assert f["final loss, Adam by hand"] == approx(f["final loss, Adam"], rel=0.1, abs=0)
    assert (f["Adam's first step along"], f["Adam's first step across"]) == (0.1, -0.1)


def test_5_cycle_gan(lesson):
    f = lesson("5_cycle_gan")
    assert f["cycle weight 10, error against the truth"] < f["error of doing nothing"] / 10
    for error in ("error against the truth", "error after the round trip"):
        assert f[f"cycle weight 10, {error}"] < 0.8 * f[f"cycle weight 0, {error}"]


def test_6_shift_loss(lesson):
    f = lesson("6_shift_loss")
    assert f["weight 0, change for a shift of 4"] < 1e-5 < f["weight 3, change for a shift of 2"]
    assert f["weight 3, change for a shift of 2"] < f["weight 0, change for a shift of 2"] / 2
    assert f["weight 0, error of the copy"] < f["weight 3, error of the copy"] < f["error of the best flat picture"] / 2


def test_7_dqn(lesson):
    f = lesson("7_dqn")
    assert f["largest error of a value"] < 0.02 and f["cells that go left"] == 3


def test_8_ppo(lesson):
    f = lesson("8_ppo")
    assert f["clip 0.2, first episode length"] < 40 and f["clip 0.2, last episode length"] > 200
    assert f["clip 0.2, largest KL in a round"] < f["no clip, largest KL in a round"] / 10


def test_9_transfer(lesson):
    f = lesson("9_transfer")
    for method in ("replace", "guided"):
        assert f[f"{method}, largest change in the first layer"] == 0
        assert f[f"{method}, episode length"] < min(25, f["scratch, episode length"])


def test_10_distillation(lesson):
    f = lesson("10_distillation")
    assert (
        f["share of red on the discs, matching colours"] < 0.5
        and f["share of red on the discs, matching shapes"] > 0.85
    )
    assert f["error of the sharpened student"] < f["error of the student"] < f["error of the teacher"]
