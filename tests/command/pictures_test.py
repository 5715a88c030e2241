"""Image and safetensors files as other programs write them."""

import json
import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from programs import refused, visor


def test_a_jpeg_without_huffman_tables_has_the_standard_ones(tmp_path: Path, picture) -> None:
    (tmp_path / "in").mkdir()
    picture().save(tmp_path / "in/a.jpg", subsampling="4:2:2")
    data = (tmp_path / "in/a.jpg").read_bytes()
    (tmp_path / "in/b.jpg").write_bytes(data[: data.index(b"\xff\xc4")] + data[data.index(b"\xff\xda") :])
    visor("record", "--input", tmp_path / "in", "--out", tmp_path / "out")
    assert (tmp_path / "out/frame_000001.png").read_bytes() == (tmp_path / "out/frame_000002.png").read_bytes()


def test_record_keeps_netpbm_and_16_bit_samples(tmp_path: Path, picture) -> None:
    depth = Image.fromarray(np.arange(4000, dtype=np.uint16).reshape(50, 80))
    images = {"0.ppm": picture(), "1.pgm": picture().convert("L"), "2.pbm": picture(size=(13, 5)).convert("1")}
    (tmp_path / "in").mkdir()
    for name, image in (images | {"3.pgm": depth, "4.png": depth}).items():
        image.save(tmp_path / "in" / name)
    visor("record", "--input", tmp_path / "in", "--out", tmp_path / "out")
    expected = [image.convert("RGB") for image in images.values()] + [depth, depth]
    for path, image in zip(sorted((tmp_path / "out").iterdir()), expected, strict=True):
        assert np.array_equal(Image.open(path), image), path


def test_all_bad_files_are_named_at_once(tmp_path: Path, picture) -> None:
    names = [f"{domain}/{index}.jpg" for domain in ("sim", "real") for index in range(3)]
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "real/text.png").write_text("text")
    picture().save(tmp_path / "real/good.png")
    command = ["goggles", "train", tmp_path / "sim", tmp_path / "real", "--out", tmp_path / "run"]
    refused(command, *names, "empty", "text.png: not a PNG")


@pytest.mark.parametrize("numbers", [("11", "2"), ("01", "101", "51")])
def test_an_ambiguous_order_is_named(tmp_path: Path, picture, numbers: tuple[str, ...]) -> None:
    (tmp_path / "in").mkdir()
    for number in numbers:
        picture().save(tmp_path / f"in/take1.{number}.png")
    warning = visor("record", "--input", tmp_path / "in", "--out", tmp_path / "out").stderr
    assert f"take1.{numbers[-2]}.png is read before take1.{numbers[-1]}.png" in warning


def test_info_describes_any_valid_safetensors_file(tmp_path: Path) -> None:
    bit_counts = {"U16": 16, "U32": 32, "U64": 64, "C64": 64, "F8_E4M3": 8, "F8_E8M0": 8, "F6_E2M3": 6, "F4": 4}
    shape, header, offset = [1, 1, 1, 1, 1, 2, 2, 2], {}, 0
    for dtype, bit_count in bit_counts.items():
        header[f"{dtype}.model.1.weight"] = {
            "dtype": dtype,
            "shape": shape,
            "data_offsets": [offset, offset + bit_count],
        }
        offset += bit_count
    encoded = json.dumps(header).encode()
    (tmp_path / "model").write_bytes(struct.pack("<Q", len(encoded)) + encoded + bytes(offset))
    output = visor("info", tmp_path / "model", "--tensors").stdout
    assert "8 tensors, 64 elements" in output
    assert all(f"{dtype} {shape}" in output for dtype in bit_counts)
