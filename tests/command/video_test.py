"""Everything that goes through ffmpeg, which is taken from PATH. Each test must pass with releases 4.4 to 9."""

import json
import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps
from programs import refused, run, visor

PATTERN = ["-f", "lavfi", "-i", "testsrc=size=64x48:rate=12:duration=1"]
RED = np.array([200, 40, 40])


def run_ffmpeg(*arguments: object) -> str:
    return run("ffmpeg", "-v", "error", "-y", *arguments).stdout


@cache
def get_passthrough_option() -> list[str]:
    return ["-fps_mode" if "-fps_mode" in run("ffmpeg", "-h", "long").stdout else "-vsync", "passthrough"]


def probe_streams(path: Path) -> list[dict]:
    return json.loads(run("ffprobe", "-count_frames", "-show_streams", "-of", "json", path).stdout)["streams"]


def probe_frame_times(path: Path) -> np.ndarray:
    entries = ["-select_streams", "v", "-show_entries", "frame=best_effort_timestamp_time"]
    frames = json.loads(run("ffprobe", *entries, "-of", "json", path).stdout)["frames"]
    return np.array([float(frame["best_effort_timestamp_time"]) for frame in frames])


def record_frames(source: Path) -> list[np.ndarray]:
    output_directory = source.with_name(source.name + "-frames")
    assert visor("record", "--input", source, "--out", output_directory).stderr.count("warning") == 0
    return [np.asarray(Image.open(path), dtype=int) for path in sorted(output_directory.iterdir())]


def write_flat_video(path: Path, rgb: np.ndarray, luma_weights: tuple[float, float], size: str, *tags: str) -> None:
    """One 10-bit, limited-range frame of `rgb` (0 to 1), converted here with the given weights of red and blue."""
    kr, kb = luma_weights
    luma = kr * rgb[0] + (1 - kr - kb) * rgb[1] + kb * rgb[2]
    yuv = [64 + 876 * luma, 512 + 448 * (rgb[2] - luma) / (1 - kb), 512 + 448 * (rgb[0] - luma) / (1 - kr)]
    width, height = map(int, size.split("x"))
    np.repeat(np.round(yuv), width * height).astype("<u2").tofile(path.with_suffix(".yuv"))
    raw_input = ["-f", "rawvideo", "-pix_fmt", "yuv444p10le", "-s", size, *tags, "-i", path.with_suffix(".yuv")]
    run_ffmpeg(*raw_input, *tags, "-c:v", "ffv1", path)


@pytest.fixture(scope="module")
def variable_rate_video(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """24 frames at uneven times on a millisecond clock, with a pause and no stated rate, as a browser records them."""
    path = tmp_path_factory.mktemp("variable") / "camera.webm"
    times = "settb=1/1000,setpts=N*33+mod(N*N*7\\,19)+700*gte(N\\,12)"
    source = ["-f", "lavfi", "-i", "testsrc=size=64x48:rate=12:duration=2"]
    run_ffmpeg(*source, "-vf", times, *get_passthrough_option(), "-enc_time_base", "1/1000", "-c:v", "libvpx", path)
    data = path.read_bytes()
    if (offset := data.find(b"\x23\xe3\x83\x84")) > 0:  # DefaultDuration becomes a Void element
        path.write_bytes(data[:offset] + b"\xec\x86" + bytes(6) + data[offset + 8 :])
    return path


def test_each_frame_of_a_variable_rate_video_is_read_once(variable_rate_video: Path) -> None:
    frames = record_frames(variable_rate_video)
    assert len(frames) == len({frame.tobytes() for frame in frames}) == 24


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi", ".gif"])
def test_apply_keeps_each_frames_time(tmp_path: Path, goggles: Path, variable_rate_video: Path, suffix: str) -> None:
    output = tmp_path / f"out{suffix}"
    visor("goggles", "apply", goggles, variable_rate_video, "--out", output)
    tolerance = 0.011 if suffix == ".gif" else 0.002
    assert probe_frame_times(output) == pytest.approx(probe_frame_times(variable_rate_video), abs=tolerance)


def test_record_takes_all_of_a_stored_source(tmp_path: Path) -> None:
    run_ffmpeg("-f", "lavfi", "-i", "testsrc=size=8x8:rate=100:duration=20.1", "-c:v", "ffv1", tmp_path / "long.mkv")
    assert "2010 frames" in visor("record", "--input", tmp_path / "long.mkv", "--out", tmp_path / "a").stdout
    assert "7 frames" in visor("record", "--input", tmp_path / "a", "--frames", 7, "--out", tmp_path / "b").stdout
    (tmp_path / "raw").write_bytes(bytes(3 * 2010))
    raw_flags = ["record", "--input", "-", "--size", "1x1", "--encoding", "rgb", "--out"]
    with (tmp_path / "raw").open() as file:
        assert "2010 frames" in visor(*raw_flags, tmp_path / "c", stdin=file).stdout
    assert "stopped at the default of 2000" in visor(*raw_flags, tmp_path / "d", input="\0" * 3 * 2010).stderr


@pytest.mark.parametrize(
    ("size", "luma_weights", "tags"),
    [
        ("1280x720", (0.2126, 0.0722), []),
        ("64x48", (0.299, 0.114), []),
        ("1280x720", (0.299, 0.114), ["-colorspace", "smpte170m"]),
        ("64x48", (0.2126, 0.0722), ["-colorspace", "bt709"]),
    ],
)
def test_the_color_matrix_is_a_players(
    tmp_path: Path, size: str, luma_weights: tuple[float, float], tags: list[str]
) -> None:
    write_flat_video(tmp_path / "red.mkv", RED / 255, luma_weights, size, *tags)
    assert np.abs(record_frames(tmp_path / "red.mkv")[0] - RED).max() <= 3


@pytest.mark.parametrize("transfer", ["arib-std-b67", "smpte2084"])
def test_hdr_keeps_its_colors(tmp_path: Path, transfer: str) -> None:
    to_bt2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
    nits = 203 * to_bt2020 @ (RED / 255) ** 2.4
    if transfer == "smpte2084":
        power = (nits / 10000) ** (2610 / 16384)
        signal = ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)
    else:
        scene = (nits / 1000) ** (1 / 1.2)
        logarithm = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
        signal = np.where(scene <= 1 / 12, np.sqrt(3 * scene), logarithm)
    tags = ["-color_trc", transfer, "-color_primaries", "bt2020", "-colorspace", "bt2020nc"]
    write_flat_video(tmp_path / "hdr.mkv", signal, (0.2627, 0.0593), "64x48", *tags)
    assert np.abs(record_frames(tmp_path / "hdr.mkv")[0] - RED).max() <= 4


def test_pixel_aspect_and_rotation_are_kept(tmp_path: Path, goggles: Path) -> None:
    source, rotated, output = tmp_path / "wide.mp4", tmp_path / "rotated.mp4", tmp_path / "out.mp4"
    run_ffmpeg(*PATTERN, "-vf", "setsar=3/2", "-pix_fmt", "yuv420p", source)
    frame = record_frames(source)[0]
    assert frame.shape == (48, 96, 3)
    visor("goggles", "apply", goggles, source, "--out", output)
    (video,) = probe_streams(output)
    assert (video["width"], video["height"], video["sample_aspect_ratio"]) == (64, 48, "3:2")

    data = source.read_bytes()
    matrix_offset = data.index(b"tkhd") + 44
    quarter_turn = np.array([0, 1 << 16, 0, -1 << 16, 0], ">i4").tobytes()
    rotated.write_bytes(data[:matrix_offset] + quarter_turn + data[matrix_offset + len(quarter_turn) :])
    upright = record_frames(rotated)[0]
    expected = Image.fromarray(np.uint8(np.rot90(frame, -1))).resize((32, 64))
    assert upright.shape == (64, 32, 3) and np.abs(upright - np.asarray(expected)).mean() < 15


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".webm", ".avi"])
def test_a_video_keeps_its_size_rate_length_and_sound(tmp_path: Path, goggles: Path, suffix: str) -> None:
    source, output = tmp_path / "-a $b; c.mkv", tmp_path / f"seen 100%{suffix}"
    inputs = ["-f", "lavfi", "-i", "testsrc=size=45x31:rate=12:duration=1", "-f", "lavfi", "-i", "sine=duration=1"]
    run_ffmpeg(*inputs, "-af", "aformat=channel_layouts=5.1(side)", "-c:v", "ffv1", "-c:a", "flac", source)
    assert "12 frames" in visor("goggles", "apply", goggles, source, "--out", output).stdout
    video, sound = probe_streams(output)
    assert (video["width"], video["height"], video["r_frame_rate"], video["nb_read_frames"]) == (45, 31, "12/1", "12")
    has_surround_encoder = suffix != ".webm" or "libopus" in run("ffmpeg", "-encoders").stdout
    assert sound["channels"] == (6 if has_surround_encoder else 2)


def test_sound_is_copied_and_stays_in_step(tmp_path: Path, goggles: Path) -> None:
    source, output = tmp_path / "in.mp4", tmp_path / "out.mp4"
    inputs = ["-itsoffset", 0.5, *PATTERN, "-f", "lavfi", "-i", "sine=duration=1.5"]
    run_ffmpeg(*inputs, *get_passthrough_option(), "-c:a", "aac", source)
    visor("goggles", "apply", goggles, source, "--out", output)
    expected, actual = (
        run_ffmpeg("-i", path, "-map", "0:a", "-c", "copy", "-f", "md5", "-") for path in (source, output)
    )
    assert actual == expected
    assert probe_frame_times(output) == pytest.approx(0.5 + np.arange(12) / 12, abs=0.002)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi"])
def test_sound_trimmed_by_an_edit_list_stays_trimmed(tmp_path: Path, goggles: Path, suffix: str) -> None:
    full, cut, output = tmp_path / "full.mp4", tmp_path / "cut.mp4", tmp_path / f"out{suffix}"
    inputs = ["-f", "lavfi", "-i", "testsrc=size=64x48:rate=12:duration=2", "-f", "lavfi", "-i", "sine=duration=2"]
    run_ffmpeg(*inputs, "-g", 100, "-c:a", "aac", full)
    run_ffmpeg("-ss", 1.5, "-i", full, "-c", "copy", cut)
    visor("goggles", "apply", goggles, cut, "--out", output)
    duration = json.loads(run("ffprobe", "-show_format", "-of", "json", output).stdout)["format"]["duration"]
    assert float(duration) == pytest.approx(0.5, abs=0.1)
    assert [stream["codec_type"] for stream in probe_streams(output)] == ["video", "audio"]
    assert probe_frame_times(output)[0] == pytest.approx(0, abs=0.03)


def test_a_message_from_ffmpeg_does_not_discard_the_output(tmp_path: Path, goggles: Path) -> None:
    run_ffmpeg(*PATTERN, tmp_path / "in.mkv")
    wrapper = tmp_path / "ffmpeg"
    wrapper.write_text(f'#!/bin/sh\necho "unable to decode APP fields" >&2\nexec "{shutil.which("ffmpeg")}" "$@"\n')
    wrapper.chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    visor("goggles", "apply", goggles, tmp_path / "in.mkv", "--out", tmp_path / "out.mp4", env=environment)
    assert probe_streams(tmp_path / "out.mp4")[0]["nb_read_frames"] == "12"


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi", ".gif", ".y4m"])
def test_a_truncated_video_is_refused(tmp_path: Path, suffix: str) -> None:
    source = tmp_path / f"in{suffix}"
    options = {".mp4": ["-movflags", "+faststart"], ".y4m": ["-pix_fmt", "yuv420p"]}
    run_ffmpeg(*PATTERN, *options.get(suffix, []), source)
    assert len(record_frames(source)) == 12
    source.write_bytes(source.read_bytes()[: source.stat().st_size * 9 // 10])
    refused(["record", "--input", source, "--out", tmp_path / "out"], source, "cut off")
    assert not (tmp_path / "out").exists()


def test_a_truncated_stream_without_a_length_is_reported(tmp_path: Path) -> None:
    command = ["ffmpeg", "-v", "error", *PATTERN, "-c:v", "ffv1", "-f", "matroska", "pipe:1"]
    data = subprocess.run(command, capture_output=True, check=True).stdout
    (tmp_path / "in.mkv").write_bytes(data[:-300])
    assert "damaged or missing" in visor("record", "--input", tmp_path / "in.mkv", "--out", tmp_path / "out").stderr


def test_a_bad_video_leaves_no_output(tmp_path: Path, goggles: Path) -> None:
    (tmp_path / "in.mp4").write_text("not a video")
    refused(["goggles", "apply", goggles, tmp_path / "in.mp4", "--out", tmp_path / "out.mp4"], "in.mp4")
    assert [file.name for file in tmp_path.iterdir()] == ["in.mp4"]


def test_tiff_and_webp_give_the_pixels_of_a_png(tmp_path: Path, picture) -> None:
    directory, image = tmp_path / "in", picture(size=(83, 61))
    directory.mkdir()
    exif = Image.Exif()
    exif[0x0112] = 6
    image.save(directory / "0.tif", compression="tiff_lzw")
    image.convert("P").save(directory / "1.tiff")
    image.convert("RGBA").save(directory / "2.webp", lossless=True, exif=exif)
    image.save(directory / "3.webp")
    expected = [ImageOps.exif_transpose(Image.open(path)).convert("RGB") for path in sorted(directory.iterdir())]
    image.save(directory / "4.tif", exif=exif)
    expected.append(image.transpose(Image.Transpose.ROTATE_270))
    expected.append(Image.fromarray(np.arange(4000, dtype=np.uint16).reshape(50, 80)))
    expected[-1].save(directory / "5.tif")
    image.convert("YCbCr").save(directory / "6.tif")
    expected.append(image)
    errors = [np.abs(a - np.asarray(b)).mean() for a, b in zip(record_frames(directory), expected, strict=True)]
    assert errors.pop() < 2
    assert errors.pop(3) < 3 and max(errors) == 0  # decoders of lossy WebP interpolate chroma differently


def test_bad_tiff_and_webp_files_are_named(tmp_path: Path, picture) -> None:
    directory = tmp_path / "in"
    directory.mkdir()
    for name in ("cut.tif", "cut.webp"):
        picture().save(directory / name)
        (directory / name).write_bytes((directory / name).read_bytes()[:-40])
    picture().convert("F").save(directory / "float.tif")
    picture().save(directory / "stack.tif", save_all=True, append_images=[picture(1)])
    causes = ["cut.tif", "cut.webp", "floating-point", "several pages"]
    refused(["record", "--input", directory, "--out", tmp_path / "out"], *causes)
