"""A camera, as the installed ffmpeg with a recording or a generator in place of its V4L2 input."""

import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from driving import parse_commands, write_program
from PIL import Image
from programs import refused, run, visor

CAMERA = ["--input", "/dev/null"]  # any character device


def replace_camera(directory: Path, input_arguments: list[str], age: float = 0) -> dict[str, str]:
    """An environment in which the camera is that input, with monotonic timestamps that start `age` seconds ago."""
    source = f"""#!{sys.executable}
import os, sys, time
words = sys.argv[1:]
if "v4l2" in words:
    offset = ["-itsoffset", str(time.monotonic() - {age})]
    words[words.index("-fflags") : words.index("-i") + 2] = offset + {input_arguments}
os.execv({shutil.which("ffmpeg")!r}, ["ffmpeg", *words])
"""
    write_program(directory / "ffmpeg", source)
    return os.environ | {"PATH": f"{directory}:{os.environ['PATH']}"}


def generate_frames(size: str) -> list[str]:
    return ["-f", "lavfi", "-i", f"testsrc2=size={size}:rate=30"]


@pytest.mark.parametrize("codec", [["mjpeg", "-pix_fmt", "yuvj422p"], ["rawvideo", "-pix_fmt", "yuyv422"]])
def test_a_camera_keeps_its_grey_levels(tmp_path: Path, codec: list[str]) -> None:
    levels = np.repeat(np.array([10, 128, 245], np.uint8), 32)
    Image.fromarray(np.tile(levels, (48, 1))).convert("RGB").save(tmp_path / "greys.png")
    run("ffmpeg", "-loop", 1, "-i", tmp_path / "greys.png", "-frames:v", 3, "-c:v", *codec, tmp_path / "camera.avi")
    environment = replace_camera(tmp_path, ["-i", str(tmp_path / "camera.avi")])
    visor("record", *CAMERA, "--size", "96x48", "--frames", 2, "--out", tmp_path / "frames", env=environment)
    frame = np.asarray(Image.open(tmp_path / "frames/frame_000001.png"), int)
    assert np.abs(frame[24, 16::32] - [[10], [128], [245]]).max() <= 2


def test_a_drivers_other_size_is_named_and_never_stretched(tmp_path: Path) -> None:
    environment = replace_camera(tmp_path, generate_frames("128x72"))
    words = ["record", *CAMERA, "--frames", 1, "--out", tmp_path / "frames"]
    refused([*words, "--size", "96x72"], "frames of 128x72, expected 96x72", env=environment)
    assert "frames of 128x72 in place of 640x480" in visor(*words, env=environment).stderr
    assert Image.open(tmp_path / "frames/frame_000001.png").size == (128, 72)


def test_latency_and_staleness_are_counted_from_capture(tmp_path: Path, pilot: Path) -> None:
    environment = replace_camera(tmp_path, ["-t", "0.2", *generate_frames("96x72")], age=3)
    done = visor("drive", pilot, *CAMERA, "--stale", 100, env=environment, status=1)
    assert float(re.findall(r"p50 (\S+) ms", done.stderr)[0]) > 2700
    done = visor("drive", pilot, *CAMERA, env=environment, status=1)
    assert not any(command["linear"] for command in parse_commands(done.stdout))


def test_a_camera_that_fails_stops_the_robot(tmp_path: Path, pilot: Path) -> None:
    environment = replace_camera(tmp_path, ["-i", str(tmp_path / "unplugged")])
    done = visor("drive", pilot, *CAMERA, "--stale", 100, env=environment, status=1)
    assert [command["stop"] for command in parse_commands(done.stdout)] == ["end of input"]
    assert "the camera stopped" in done.stderr and "No such file" in done.stderr
