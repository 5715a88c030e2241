"""examples/robot, with a video as its camera."""

import os
import pty
import select
import subprocess
from pathlib import Path

import numpy as np
from driving import Command, parse_commands, wait_until
from programs import BUILD, VISOR, run, visor


def test_a_battery_swap_loses_no_step(tmp_path: Path) -> None:
    visor("agent", "train", "--env", "pillar", "--algo", "dqn", "--steps", 8, "--out", tmp_path / "source")
    robot = f"exec:{BUILD}/bin/robot --keys {tmp_path}/keys"
    words = ["agent", "transfer", tmp_path / "source/policy.safetensors", "--env", robot, "--steps", 12]
    (tmp_path / "keys").write_text(". ..r. ...b")
    assert "saved at step 7" in visor(*words, "--out", tmp_path / "run", status=1).stderr
    (tmp_path / "keys").write_text(". ....x. ")
    assert "resuming from step 7" in visor(*words, "--out", tmp_path / "run").stderr
    assert "setting.method: replace" in visor("info", tmp_path / "run/policy.safetensors").stdout  # a robot's default
    episodes = np.loadtxt(tmp_path / "run/episodes.csv", delimiter=",", skiprows=1)
    assert episodes[:, 1:3].tolist() == [[3, 1], [4, 0], [5, -1]]


def make_robot(directory: Path, video: str, motors: object) -> str:
    run("ffmpeg", "-f", "lavfi", "-i", video, directory / "camera.mkv")
    (directory / "keys").write_text(". .r")
    return f"exec:{BUILD}/bin/robot --camera {directory}/camera.mkv --motors {motors} --keys {directory}/keys"


def record_moves(directory: Path, video: str) -> list[Command]:
    (directory / "motors").touch()
    robot = make_robot(directory, video, directory / "motors")
    visor("record", "--env", robot, "--frames", 3, "--out", directory / "frames")
    return parse_commands((directory / "motors").read_text())


def test_the_robot_stops_after_each_move(tmp_path: Path) -> None:
    commands = record_moves(tmp_path, "testsrc=size=64x48:duration=60")
    assert [bool(command["linear"] or command["angular"]) for command in commands] == [True, False, True, False]
    assert [command.get("stop") for command in commands] == [None, "end of step"] * 2


def test_a_covered_lens_cuts_a_move_short(tmp_path: Path) -> None:
    covered_every_half_second = "drawbox=color=black:thickness=fill:enable='eq(mod(n,15),14)'"
    commands = record_moves(tmp_path, f"testsrc=size=64x48:duration=60,{covered_every_half_second}")
    assert "blank frame" in [command.get("stop") for command in commands] and "stop" in commands[-1]


def test_a_missing_port_is_an_error(tmp_path: Path) -> None:
    robot = make_robot(tmp_path, "testsrc=size=64x48:duration=1", tmp_path / "port")
    assert "port: No such file" in visor("record", "--env", robot, "--out", tmp_path / "frames", status=1).stderr
    assert not (tmp_path / "port").exists()


def test_the_robot_reads_keys_from_the_terminal(tmp_path: Path) -> None:
    keyboard, terminal = pty.openpty()
    words = [VISOR, "record", "--env", f"exec:{BUILD}/bin/robot --keys /dev/tty", "--frames", "2"]
    command = ["setsid", "--ctty", *words, "--out", tmp_path / "frames"]
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal) as child:

        def press_space() -> bool:
            os.write(keyboard, b" ")
            if select.select([keyboard], [], [], 0.05)[0]:
                os.read(keyboard, 1 << 16)
            return child.poll() is not None

        try:
            wait_until(press_space)
        finally:
            child.kill()
    os.close(keyboard)
    os.close(terminal)
    assert child.returncode == 0
