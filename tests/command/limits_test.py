"""Each limit of docs/files.md is met with a message that names it, under a cap of 1 GB."""

import io
import json
import resource
import struct
import zlib

import pytest
from PIL import Image
from programs import refused, visor


def cap_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))


def refused_under_the_cap(words, *parts, **options):
    refused(words, *parts, preexec_fn=cap_memory, **options)


def sparse_file(path, start, size):
    with path.open("wb") as file:
        file.write(start)
        file.truncate(size)
    return path


def picture_that_claims(kind, side):
    file = io.BytesIO()
    Image.new("RGB", (8, 8)).save(file, kind)
    data = file.getvalue()
    if kind == "PNG":
        header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
        return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]
    at, size = (
        (18, struct.pack("<II", side, side))
        if kind == "BMP"
        else (data.index(b"\xff\xc0") + 5, struct.pack(">HH", side, side))
    )
    return data[:at] + size + data[at + len(size) :]


@pytest.mark.parametrize("side", [8193, 60000])
@pytest.mark.parametrize("kind", ["PNG", "JPEG", "BMP"])
def test_a_pictures_pixels(tmp_path, goggles, kind, side):
    (tmp_path / "huge.png").write_bytes(picture_that_claims(kind, side))
    refused_under_the_cap(
        ["goggles", "apply", goggles, tmp_path, "--out", tmp_path.parent / "o"], f"{side}x{side}", "limit"
    )


def test_a_pictures_bytes(tmp_path, frames):
    sparse_file(tmp_path / "huge.png", b"\x89PNG", 1 << 32)
    refused_under_the_cap(
        ["goggles", "train", frames[0], tmp_path, "--out", tmp_path.parent / "o"], "huge.png", "limit"
    )


def test_a_videos_pixels(tmp_path, goggles):
    (tmp_path / "huge.y4m").write_text("YUV4MPEG2 W9000 H9000 F1:1 Cmono\nFRAME\n")
    refused_under_the_cap(
        ["goggles", "apply", goggles, tmp_path / "huge.y4m", "--out", tmp_path / "o"], "9000x9000", "limit"
    )


def test_a_frame_too_large_for_the_model(tmp_path, frames):
    flags = ["--recipe", "paper", "--preset", "paper", "--crop", 24, "--steps", 1, "--out", tmp_path / "run"]
    visor("goggles", "train", *frames, *flags)
    Image.new("1", (4200, 4100)).save(tmp_path / "large.png")
    words = ["goggles", "apply", tmp_path / "run/goggles.safetensors", tmp_path / "large.png", "--out", tmp_path / "o"]
    refused_under_the_cap(words, "4200x4100", "this model's limit")


def test_a_models_header_and_a_pilots_bytes(tmp_path, frames):
    file = sparse_file(tmp_path / "huge", struct.pack("<Q", 1 << 31) + b"{", 1 << 32)
    refused_under_the_cap(["info", file], "limit of 100000000")
    refused_under_the_cap(["drive", file, "--input", frames[0]], "1073741824 bytes")


def test_someone_elses_huge_model_is_not_read_whole(tmp_path, frames):
    header = json.dumps({"w": {"dtype": "F32", "shape": [1 << 30], "data_offsets": [0, 1 << 32]}}).encode()
    file = sparse_file(tmp_path / "huge", struct.pack("<Q", len(header)) + header, 8 + len(header) + (1 << 32))
    assert "1073741824 elements" in visor("info", file, preexec_fn=cap_memory).stdout
    for words in (["goggles", "eval", file, frames[0]], ["agent", "eval", file, "--env", "pillar"]):
        refused_under_the_cap(words, "limit of 2147483648")


def test_raw_frames(pilot):
    refused_under_the_cap(
        ["drive", pilot, "--input", "-", "--size", "8193x8193", "--encoding", "rgb"], "8192", status=2, input=""
    )


@pytest.mark.parametrize(
    ("spaces", "message"),
    [((2, 8192, 8192, 3, 0, 2), "67108864"), ((1, 1 << 31, 0, 2), "limit"), ((1, 4, 0, 65537), "65536")],
)
def test_an_environments_spaces(tmp_path, spaces, message):
    (tmp_path / "greeting").write_bytes(b"ENV1" + struct.pack(f"<{len(spaces)}I", *spaces))
    refused_under_the_cap(
        ["agent", "train", "--env", f"exec:cat {tmp_path}/greeting", "--out", tmp_path / "o"], message
    )
