import json

import numpy as np
import pytest
from PIL import Image, ImageOps
from programs import refused, visor
from safetensors.numpy import load_file, save_file


def pixels(path):
    return np.asarray(Image.open(path), dtype=float)


def test_every_kind_of_picture_gives_what_a_clean_png_does(tmp_path, goggles, picture):
    folder, clean, image = tmp_path / "in", tmp_path / "clean", picture(size=(83, 61))
    (folder / "sub folder").mkdir(parents=True)
    for mode in ("L", "RGBA", "P", "1"):
        image.convert(mode).save(folder / f"{mode}.png")
    image.save(folder / "sub folder/é.JPG", progressive=True)
    image.convert("CMYK").save(folder / "cmyk.jpeg")
    image.save(folder / "windows.bmp")
    image.save(folder / "really a png.jpg", "PNG")
    for orientation in range(1, 9):
        exif = Image.Exif()
        exif[0x0112] = orientation
        image.save(folder / f"turned {orientation}.jpg", exif=exif)
    for file in folder.rglob("*.*"):
        target = clean / file.relative_to(folder).with_suffix(".png")
        target.parent.mkdir(parents=True, exist_ok=True)
        ImageOps.exif_transpose(Image.open(file)).convert("RGB").save(target)
    Image.fromarray(np.asarray(image.convert("L"), dtype=np.uint16) * 257).save(folder / "wide.png")
    image.convert("L").save(clean / "wide.png")
    for clutter in (".DS_Store", "._L.png", "Thumbs.db", "notes.txt"):
        (folder / clutter).write_text("clutter")

    visor("goggles", "apply", goggles, folder, "--out", tmp_path / "a")
    visor("goggles", "apply", goggles, clean, "--out", tmp_path / "b")
    names = sorted(file.relative_to(tmp_path / "a") for file in (tmp_path / "a").rglob("*.*"))
    assert names == sorted(file.relative_to(clean) for file in clean.rglob("*.*"))
    for name in names:
        assert pixels(tmp_path / "a" / name).shape[:2] == pixels(clean / name).shape[:2]
        assert np.abs(pixels(tmp_path / "a" / name) - pixels(tmp_path / "b" / name)).mean() < 1.5, name


def test_nothing_is_overwritten(tmp_path, goggles, picture):
    folder, out = tmp_path / "in", tmp_path / "out"
    folder.mkdir()
    picture(0).save(folder / "a.png")
    picture(1).save(folder / "a.jpg")
    words = ["goggles", "apply", goggles, folder, "--out"]
    refused([*words, folder], "input")
    refused(["goggles", "apply", goggles, folder / "a.png", "--out", folder, "--overwrite"], "replace an input")
    visor(*words, out)
    visor(*words, out)
    assert sorted(file.name for file in out.iterdir()) == ["a.jpg.png", "a.png"]
    picture(2).save(out / "a.png")
    refused([*words, out], "a.png", "--overwrite")
    assert np.array_equal(pixels(out / "a.png"), picture(2))
    visor(*words, out, "--overwrite")


def test_pytorch_checkpoints_load_as_people_save_them(tmp_path, paper_goggles, frames):
    goggles = paper_goggles
    state = {"module." + name: value.astype(np.float16) for name, value in load_file(goggles).items()}
    state["module.model.2.running_mean"] = np.zeros(16, np.float32)
    state["module.model.2.num_batches_tracked"] = np.array(7)
    model = tmp_path / "model.safetensors"
    save_file(state, model)
    assert "16 wide, 4 blocks" in visor("info", model).stdout
    ours, theirs = (json.loads(visor("goggles", "eval", m, frames[1], "--json").stdout) for m in (goggles, model))
    assert all(theirs.pop(key) == ours.pop(key) for key in ("warnings", "verdict", "reasons"))
    assert theirs == pytest.approx(ours, abs=2e-3) and ours["frames"] == 3 and ours["shift_error"] > 0

    words = ["goggles", "apply", model, frames[1], "--out", tmp_path / "out"]
    save_file(state | {"module.model.4.weight": np.zeros((3, 3), np.float32)}, model)
    refused(words, "model.safetensors", "'model.4.weight' has shape [3, 3]")
    del state["module.model.11.conv_block.5.weight"]
    save_file(state, model)
    refused(words, "'model.11.conv_block.5.weight' is missing")
    model.write_bytes(goggles.read_bytes()[:-1])
    refused(words, "cut off")
    model.write_bytes((goggles.parent / "checkpoint.safetensors").read_bytes())
    refused(words, "expected a goggles file")
    assert not (tmp_path / "out").exists()
