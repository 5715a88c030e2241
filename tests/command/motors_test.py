"""The way from `visor drive` to the motors: each kind of output, and the motor program."""

import contextlib
import json
import os
import pty
import signal
import socket
import subprocess
import sys
import termios
import threading
import time
import tty
from collections.abc import Iterator
from pathlib import Path

import pytest
from driving import (
    RAW,
    Command,
    make_covered_frame,
    make_scene,
    make_stop,
    parse_commands,
    start_drive,
    wait_until,
    write_program,
)
from programs import ROOT, refused, visor

MOTORS = ROOT / "examples/python/motors.py"


@pytest.fixture(scope="module")
def fast_pilot(tmp_path_factory: pytest.TempPathFactory, office_policy: Path) -> Path:
    """Every frame is a step, as for a pilot that was stored without a step time."""
    file = tmp_path_factory.mktemp("fast") / "pilot"
    visor("pack", "--policy", office_policy, "--step-time", 0, "--out", file)
    return file


@contextlib.contextmanager
def open_output(kind: str) -> Iterator[tuple[int, int]]:
    """The descriptors of the reading and the writing end."""
    if kind == "tcp":
        with socket.create_server(("127.0.0.1", 0)) as server:
            writer = socket.create_connection(server.getsockname()).detach()
            reader = server.accept()[0].detach()
    elif kind == "socket":
        reader, writer = (end.detach() for end in socket.socketpair())
    else:
        reader, writer = os.pipe() if kind == "pipe" else pty.openpty()
    if kind == "terminal":
        tty.setraw(writer)
    yield reader, writer
    os.close(reader)
    os.close(writer)


def read_slowly(descriptor: int, commands: list[Command]) -> None:
    """Ten times slower than the camera, and never ahead."""
    with open(descriptor, "rb", buffering=0, closefd=False) as lines:
        for line in lines:
            commands.append(json.loads(line))
            if commands[-1].get("stop") == "signal":
                return
            time.sleep(1 / 3)


@pytest.mark.parametrize("kind", ["pipe", "socket", "terminal", "tcp"])
def test_at_most_one_command_is_ahead_of_the_stop_on_ctrl_c(fast_pilot: Path, kind: str) -> None:
    commands: list[Command] = []
    with open_output(kind) as (reader, writer), start_drive(fast_pilot, stdout=writer) as drive:
        motors = threading.Thread(target=read_slowly, args=(reader, commands), daemon=True)
        motors.start()
        wait_until(lambda: sum(command["linear"] > 0 for command in commands) >= 3)
        drive.process.send_signal(signal.SIGINT)
        assert drive.process.wait(30) == 130
        read_count = len(commands)
        motors.join(30)
    assert commands[-1] == make_stop("signal")
    assert sum(command["linear"] > 0 for command in commands[read_count:]) <= 1


@pytest.mark.parametrize(("kind", "reason"), [("socket", "blank frame"), ("terminal", "stale frame: frozen camera")])
def test_no_motion_follows_a_camera_fault(fast_pilot: Path, kind: str, reason: str) -> None:
    commands: list[Command] = []
    with open_output(kind) as (reader, writer), start_drive(fast_pilot, stdout=writer) as drive:
        motors = threading.Thread(target=read_slowly, args=(reader, commands), daemon=True)
        motors.start()
        wait_until(lambda: any(command["linear"] for command in commands))
        drive.make_frame = make_covered_frame if reason == "blank frame" else lambda _: make_scene(0)
        wait_until(lambda: [command.get("stop") for command in commands].count(reason) >= 2)
        drive.process.terminate()
        motors.join(30)
    first_stop = [command.get("stop") for command in commands].index(reason)
    assert not any(command["linear"] for command in commands[first_stop:])


@pytest.mark.parametrize("kind", ["pipe", "socket"])
def test_a_command_that_is_not_read_is_followed_by_one_zero(fast_pilot: Path, kind: str) -> None:
    with open_output(kind) as (reader, writer), start_drive(fast_pilot, "--stale", "0.2", stdout=writer) as drive:
        os.read(reader, 1 << 16)
        start = drive.frame_count
        wait_until(lambda: drive.frame_count > start + 25)
        drive.process.terminate()
        assert drive.process.wait(30) == 143
        moving = [command["linear"] > 0 for command in parse_commands(os.read(reader, 1 << 16))]
    assert moving in ([True, False, False], [False, False])


def test_a_suspended_terminal_does_not_block_a_signal(fast_pilot: Path) -> None:
    with open_output("terminal") as (reader, writer), start_drive(fast_pilot, stdout=writer, stderr=writer) as drive:
        os.read(reader, 1 << 16)
        termios.tcflow(writer, termios.TCOOFF)
        drive.process.terminate()
        assert drive.process.wait(30) == 143


def test_a_step_time_that_the_output_cannot_keep_is_refused(fast_pilot: Path) -> None:
    with open_output("terminal") as (reader, writer):
        flags = ["--motors", os.ttyname(writer), "--step-time", 0.05]
        refused(["drive", fast_pilot, *RAW, *flags], "step time is 0.05 s", "--command-interval", input="")
        assert parse_commands(os.read(reader, 1 << 16)) == [make_stop("output too slow")]


def test_a_started_motor_program_outlives_ctrl_c(tmp_path: Path, fast_pilot: Path) -> None:
    log = tmp_path / "log"
    program = write_program(tmp_path / "my motors", f"#!/bin/sh\nexec cat > '{log}'\n")
    with start_drive(fast_pilot, "--motors", f"exec:{program}", start_new_session=True) as drive:
        wait_until(lambda: log.exists() and "action" in log.read_text())
        os.killpg(drive.process.pid, signal.SIGINT)  # as a terminal does
        assert drive.process.wait(30) == 130
    commands = parse_commands(log.read_text())
    assert commands[0] == make_stop("start") and commands[-1] == make_stop("signal")


def test_motors_that_fail_or_are_missing_are_an_error(tmp_path: Path, fast_pilot: Path) -> None:
    with start_drive(fast_pilot, "--motors", "exec:false") as drive:
        assert drive.process.wait(30) == 1
        assert drive.process.stderr and b"false ended with exit status 1" in drive.process.stderr.read()
    words = ["drive", fast_pilot, *RAW, "--motors", tmp_path / "port"]
    refused(words, "No such file", input="")
    assert not (tmp_path / "port").exists()
    (tmp_path / "port").touch()
    refused(words, "a file moves no robot", input="")


def test_the_example_motor_program_takes_the_newest_command_and_stops_by_itself() -> None:
    with subprocess.Popen([sys.executable, MOTORS], bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdin and child.stdout
        zero, forward = b"0 m/s, 0 rad/s\n", b'{"linear":0.2,"angular":-1}\n'
        child.stdin.write(b'{"linear":0.1,"angular":0}\n' + forward + b'{"linear":0.3,')
        assert child.stdout.readline() == b"0.2 m/s, -1 rad/s\n"
        assert child.stdout.readline() == zero  # its input has gone quiet
        for line in (b"\n", b'{"linear":NaN,"angular":0}\n', b"[]\n"):
            child.stdin.write(line)
            assert child.stdout.readline() == zero
        child.send_signal(signal.SIGINT)
        child.stdin.write(forward)
        assert child.stdout.readline() != zero
        child.terminate()
        assert child.stdout.read() == zero
