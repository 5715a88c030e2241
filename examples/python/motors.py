#!/usr/bin/env python3
"""The motor program for `visor drive --motors exec:./motors.py`, to copy.

It prints the speeds: put your robot's call in set_speeds.
"""

import json
import math
import os
import select
import signal
import time

COMMAND_TIMEOUT = 1.0  # seconds; drive repeats its command more often than this


def set_speeds(linear: float, angular: float) -> None:
    print(f"{linear:g} m/s, {angular:g} rad/s", flush=True)


def parse_speeds(line: bytes) -> tuple[float, float]:
    """Anything but a command with two finite speeds, such as a line that a stop has cut short, means zero."""
    try:
        command = json.loads(line)
        linear, angular = float(command["linear"]), float(command["angular"])
    except (ValueError, KeyError, TypeError, OverflowError):
        return 0, 0
    return (linear, angular) if math.isfinite(linear) and math.isfinite(angular) else (0, 0)


def follow_commands() -> None:
    """Applies the newest complete line of standard input, until its end."""
    partial_line = b""
    deadline = time.monotonic() + COMMAND_TIMEOUT
    while True:
        lines: list[bytes] = []
        if select.select([0], [], [], max(0, deadline - time.monotonic()))[0]:
            if not (data := os.read(0, 1 << 16)):
                return
            *lines, partial_line = (partial_line + data).split(b"\n")
        if lines or time.monotonic() >= deadline:
            deadline = time.monotonic() + COMMAND_TIMEOUT
            speeds = parse_speeds(lines[-1]) if lines else (0, 0)
            set_speeds(*speeds)


def exit_on_signal(number: int, _frame: object) -> None:
    signal.signal(number, signal.SIG_IGN)  # a second signal must not interrupt the last zero
    raise SystemExit(128 + number)


if __name__ == "__main__":
    for terminal_signal in signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP, signal.SIGHUP:
        signal.signal(terminal_signal, signal.SIG_IGN)  # in a pipeline drive gets it too, and ends this input
    signal.signal(signal.SIGTERM, exit_on_signal)
    try:
        follow_commands()
    finally:
        set_speeds(0, 0)
