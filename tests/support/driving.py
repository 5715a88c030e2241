"""Stand-ins for a camera and a motor program."""

import contextlib
import json
import os
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from programs import VISOR

RAW = ["--input", "-", "--size", "40x32", "--encoding", "bgr"]
Command = dict[str, Any]


def parse_commands(text: str | bytes) -> list[Command]:
    return [json.loads(line) for line in text.splitlines()]


def make_stop(reason: str) -> Command:
    return {"linear": 0, "angular": 0, "stop": reason}


def make_scene(seed: int, width: int = 40, height: int = 32) -> bytes:
    """Smooth random columns with sensor noise, as three bytes a pixel."""
    rng = np.random.default_rng(seed)
    columns = np.repeat(rng.integers(30, 220, (width // 4, 3)), 4, axis=0)
    shading = np.arange(height)[:, None, None] * 30 // height
    return bytes((columns + shading + rng.integers(0, 4, (height, width, 3))).astype(np.uint8).tobytes())


def make_covered_frame(seed: int) -> bytes:
    return np.random.default_rng(seed).integers(0, 6, 40 * 32 * 3, dtype=np.uint8).tobytes()


def wait_until(condition: Callable[[], object], timeout: float = 30) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"the condition did not hold within {timeout} s"
        time.sleep(0.005)


def write_program(path: Path, source: str) -> Path:
    path.write_text(source)
    path.chmod(0o755)
    return path


class Drive:
    """`visor drive` on a 30 Hz camera, whose frame k is make_frame(k)."""

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        self.process = process
        self.make_frame: Callable[[int], bytes] = make_scene
        self.frame_count = 0

    def feed_frames(self) -> None:
        assert self.process.stdin
        with contextlib.suppress(BrokenPipeError):
            while self.process.poll() is None:
                os.write(self.process.stdin.fileno(), self.make_frame(self.frame_count))
                self.frame_count += 1
                time.sleep(1 / 30)


@contextlib.contextmanager
def start_drive(pilot: Path, *flags: str, **options: Any) -> Iterator[Drive]:
    options = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | options
    with subprocess.Popen([VISOR, "drive", pilot, *RAW, *flags], bufsize=0, **options) as process:
        drive = Drive(process)
        camera = threading.Thread(target=drive.feed_frames)
        camera.start()
        try:
            yield drive
        finally:
            process.kill()
            camera.join()
