import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from driving import RAW, make_scene, make_stop, parse_commands
from PIL import Image
from programs import BUILD, VISOR, refused, run, visor


def driving(pilot, *flags, **options):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    return subprocess.Popen([VISOR, "drive", pilot, *RAW, *flags], bufsize=0, **pipes, **options)


def test_a_folder_a_video_and_raw_bytes_give_the_same_commands(tmp_path, pilot, frames):
    raw = b"".join(np.asarray(Image.open(file))[..., ::-1].tobytes() for file in sorted(frames[0].iterdir()))
    (tmp_path / "raw").write_bytes(raw)
    rawvideo = ["-f", "rawvideo", "-pix_fmt", "bgr24", "-s", "40x32"]
    run("ffmpeg", *rawvideo, "-i", tmp_path / "raw", "-c:v", "ffv1", tmp_path / "in.mkv")
    done = visor("drive", pilot, "--input", frames[0])
    expected = parse_commands(done.stdout)
    assert [line.get("frame") for line in expected] == [0, 1, 2, None] and expected[-1] == make_stop("end of input")
    assert all(line["linear"] > 0 for line in expected[:-1]) and "3 frames, 0 dropped; latency p50" in done.stderr
    assert parse_commands(visor("drive", pilot, "--input", tmp_path / "in.mkv").stdout) == expected
    with (tmp_path / "raw").open() as file:
        assert parse_commands(visor("drive", pilot, *RAW, stdin=file).stdout) == expected
    subprocess.run([VISOR, "record", *RAW, "--out", tmp_path / "recorded"], input=raw * 20, check=True)
    assert len(list((tmp_path / "recorded").iterdir())) == 60  # of a pipe, too, none is dropped
    assert np.array_equal(Image.open(tmp_path / "recorded/frame_000002.png"), Image.open(frames[0] / "2.png"))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGTSTP])
def test_a_stall_and_a_signal_send_zero(pilot, number):
    with driving(pilot, "--stale", "0.2") as child:
        assert json.loads(child.stdout.readline()) == make_stop("stale frame")
        child.stdin.write(make_scene(0))
        while "frame" not in json.loads(child.stdout.readline()):
            pass
        assert json.loads(child.stdout.readline()) == make_stop("stale frame")
        child.send_signal(number)
        assert parse_commands(child.stdout.read())[-1] == make_stop("signal")
    assert child.returncode == 128 + number


def test_a_live_source_is_driven_at_the_step_time(tmp_path: Path, office_policy: Path) -> None:
    words = ["pack", "--policy", office_policy, "--out", tmp_path / "pilot"]
    assert "step time: 1 s" in visor(*words).stdout
    (tmp_path / "raw").write_bytes(make_scene(0) * 60)  # a recording may repeat a frame
    with (tmp_path / "raw").open() as file:
        done = visor("drive", tmp_path / "pilot", *RAW, "--fps", 30, "--stale", 100, stdin=file)
    moves = parse_commands(done.stdout)[:-1]
    assert all(command["linear"] > 0 for command in moves)
    assert 1 <= len({command["frame"] for command in moves}) <= 3


def test_sheared_frames_are_an_error(tmp_path: Path, pilot: Path) -> None:
    (tmp_path / "raw").write_bytes(b"".join(make_scene(seed, 56, 40) for seed in range(5)))
    with (tmp_path / "raw").open() as file:
        done = visor("drive", pilot, *RAW, stdin=file, status=1)
    assert parse_commands(done.stdout) == [make_stop("end of input")]
    assert "sheared: their rows seem to have 168 bytes, not 120" in done.stderr


@pytest.mark.parametrize("threads", [1, 2])
def test_driving_starts_only_the_threads_asked_for_and_sleeps_between_frames(pilot, threads):
    usual = {name: value for name, value in os.environ.items() if not name.startswith("OMP_")}
    with driving(pilot, "--stale", "100", "--threads", str(threads), env=usual) as child:
        child.stdin.write(make_scene(0))
        child.stdout.readline()
        tasks = list(Path(f"/proc/{child.pid}/task").iterdir())
        assert len(tasks) == min(threads, len(os.sched_getaffinity(0))) + 1  # one more waits for the camera
        awake = 0
        for _ in range(50):
            time.sleep(0.007)
            awake += any((task / "stat").read_text().split()[2] == "R" for task in tasks)
        assert awake < 25


def test_a_flood_is_dropped_and_counted(pilot: Path) -> None:
    with driving(pilot, "--stale", "100") as child:
        _, err = child.communicate(make_scene(0) * 2000)
    taken, dropped = map(int, re.findall(r"(\d+) frames, (\d+) dropped", err.decode())[0])
    assert taken + dropped == 2000


def test_half_a_frame_is_an_error_after_a_zero(pilot):
    done = visor("drive", pilot, *RAW, input="x" * 100, status=1)
    assert (
        parse_commands(done.stdout) == [make_stop("end of input")] and "100 bytes into a frame of 3840" in done.stderr
    )
    refused(["drive", pilot, *RAW[:4]], "need their --encoding")
    refused(["drive", pilot, *RAW, "--stride", 60], "rows of 60 bytes")
    refused(["drive", pilot, *RAW, "--fps", 5], "its own frame rate", input="")


def test_velocities_are_clamped(tmp_path, office_policy, frames):
    words = ["pack", "--policy", office_policy, "--out", tmp_path / "pilot"]
    refused([*words, *["--action=-5,9"] * 3], "past the default limits")
    words += ["--limits", "0.26,1.82"]
    assert "-5 m/s forward, 9 rad/s left, cut to the limits" in visor(*words, *["--action=-5,9"] * 3).stdout
    first = parse_commands(visor("drive", tmp_path / "pilot", "--input", frames[0]).stdout)[0]
    assert (first["linear"], first["angular"]) == (-0.26, 1.82)
    refused([*words, "--action", "1,0"], "needs 3 velocities")
    refused([*words, "--action", "0.1,0,0.2", "--action", "0,1"], "two numbers")
    refused([*words, *["--action=0,0"] * 3, "--crop", "0.5,0,0.5,0"], "crop")
    refused(["drive", office_policy, "--input", frames[0]], "expected a pilot file")
    refused(["drive", frames[0], "--input", frames[0]], "Is a directory")


@pytest.mark.parametrize(
    "own", [["--limits=0.1,0.5"], ["--action=0.1,0"] * 3, ["--crop=0,0.25,0,0"], ["--step-time=0.5"]]
)
def test_packing_again_does_not_put_a_default_in_place_of_a_setting(tmp_path, office_policy, own):
    words = ["pack", "--policy", office_policy, "--out", tmp_path / "pilot"]
    table = visor(*words, *own).stdout.partition("wrote")[0]
    refused(words, f"has its own {own[0].partition('=')[0]}")
    assert table in visor("info", tmp_path / "pilot").stdout
    visor(*words, *own)


@pytest.mark.parametrize("threads", [1, 2])
def test_acting_allocates_nothing(pilot, threads):
    loading, acting, faults = map(int, run(BUILD / "bin/visor-allocations", pilot, threads).stdout.split())
    assert loading > 0 and acting == 0 and faults == 1
