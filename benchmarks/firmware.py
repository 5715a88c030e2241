"""Exports a pilot as source, builds it for the emulated Cortex-M7, and prints its sizes and instruction counts."""

import argparse
import random
import re
import statistics
import struct
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
BOARD = ROOT / "examples/firmware/cortex_m7"
REPLAY = ROOT / "benchmarks/firmware_replay.c"
GCC = ["arm-none-eabi-gcc", "-mcpu=cortex-m7", "-mthumb", "-mfpu=fpv5-d16", "-mfloat-abi=hard", "-Wno-psabi"]
SECTION_FLAGS = ["-ffunction-sections", "-fdata-sections", "-ffp-contract=off"]
CXX_FLAGS = ["-std=c++20", "-fno-exceptions", "-fno-rtti", *SECTION_FLAGS, f"-I{ROOT / 'include'}"]
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]
QEMU = ["qemu-system-arm", "-M", "mps2-an500", "-nographic", "-semihosting", "-icount", "shift=0", "-kernel"]
BOARD_FLAGS: list[str | Path] = ["--specs=rdimon.specs", "-T", BOARD / "memory.ld", BOARD / "startup.S"]
YUYV = 5  # visor::Encoding::yuyv


class Input(NamedTuple):
    time: float
    data: bytes = b""  # empty if no observation has come
    width: int = 0
    height: int = 0
    encoding: int = 0


class Step(NamedTuple):
    instructions: int
    stack_bytes: int
    command: str  # action, linear, angular, a hash of the scores, and the fault


class Sizes(NamedTuple):
    flash: int
    code: int
    ram: int
    symbols: set[str]


def run(arguments: Sequence[str | Path], directory: Path | None = None) -> str:
    result = subprocess.run(arguments, cwd=directory, input="", capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise RuntimeError(
            f"{arguments[0]} exited with {result.returncode}:\n{result.stdout[-2000:]}{result.stderr[:6000]}"
        )
    return result.stdout


def write_inputs(directory: Path, inputs: Iterable[Input]) -> None:
    with (directory / "inputs.bin").open("wb") as file:
        for time, data, width, height, encoding in inputs:
            file.write(struct.pack("<d4i", time, width, height, encoding, len(data)) + data)


def read_frames(directory: Path, size: str, interval: float) -> list[Input]:
    """The PNG files under `directory`, as a YUYV camera of this size would give them."""
    arguments = ["ffmpeg", "-v", "error", "-f", "image2pipe", "-i", "-", "-s", size, "-pix_fmt", "yuyv422"]
    images = [path.read_bytes() for path in sorted(directory.rglob("*.png"))]
    raw = subprocess.run(
        [*arguments, "-f", "rawvideo", "-"], input=b"".join(images), capture_output=True, check=True
    ).stdout
    width, height = map(int, size.split("x"))
    length = len(raw) // len(images)
    frames = [raw[start : start + length] for start in range(0, len(raw), length)]
    return [Input(k * interval, frame, width, height, YUYV) for k, frame in enumerate(frames)]


def make_values(value_count: int, step_count: int, interval: float) -> list[Input]:
    rng = random.Random(0)
    rows = ([rng.gauss(0, 0.2) for _ in range(value_count)] for _ in range(step_count))
    return [Input(k * interval, struct.pack(f"<{value_count}f", *row)) for k, row in enumerate(rows)]


def compile_pilot(directory: Path, optimization: str = "-O2") -> Sizes:
    """Compiles pilot.cpp. The sizes are those of the whole C interface, linked alone with what it calls."""
    run([*GCC, *CXX_FLAGS, *WARNINGS, optimization, "-c", "pilot.cpp"], directory)
    roots = [f"-Wl,-u,{name}" for name in re.findall(r"(visor_pilot_\w+)\(", (directory / "pilot.h").read_text())]
    link = ["-nostartfiles", "--specs=nosys.specs", "-Wl,--gc-sections,-e,visor_pilot_act", *roots]
    run([*GCC, *link, "pilot.o", "-lm", "-o", "alone.elf"], directory)
    text, data, bss = map(int, run(["arm-none-eabi-size", "alone.elf"], directory).splitlines()[1].split()[:3])
    rows = [line.split() for line in run(["arm-none-eabi-nm", "-S", "alone.elf"], directory).splitlines()]
    constant_bytes = sum(int(row[1], 16) for row in rows if row[-1].endswith("constantsE"))
    return Sizes(text + data, text + data - constant_bytes, data + bss, {row[-1] for row in rows})


def parse_steps(output: str) -> list[Step]:
    rows = (line.split(",", 2) for line in output.splitlines())
    return [Step(int(instructions), int(stack_bytes), command) for instructions, stack_bytes, command in rows]


def get_replay_flags(directory: Path) -> list[str | Path]:
    takes_values = "visor_frame* frame" not in (directory / "pilot.h").read_text()
    return ["-O2", "-I", directory, *(["-DTAKES_VALUES"] if takes_values else []), REPLAY]


def replay_on_board(directory: Path) -> list[Step]:
    sources = [*get_replay_flags(directory), "pilot.o"]
    run([*GCC, *BOARD_FLAGS, "-Wl,--gc-sections", *sources, "-lm", "-o", "replay.elf"], directory)
    return parse_steps(run([*QEMU, "replay.elf"], directory))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pilot", type=Path)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--frames", type=Path, help="a directory of PNG files")
    source.add_argument("--values", type=int, help="the size of the observation, which is drawn at random")
    parser.add_argument("--camera", default="160x120", help="the frames are given as YUYV of this size")
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--optimization", default="2", choices=["2", "3", "s"])
    parser.add_argument("--visor", type=Path, default=ROOT / "build/bin/visor")
    args = parser.parse_args()
    interval = 3600  # longer than any step time, so that each input is a step
    inputs = (
        read_frames(args.frames, args.camera, interval)[: args.steps]
        if args.frames
        else make_values(args.values, args.steps, interval)
    )
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        run([args.visor, "export", args.pilot, "--cpp", directory / "pilot.hpp"])
        sizes = compile_pilot(directory, f"-O{args.optimization}")
        write_inputs(directory, inputs)
        steps = replay_on_board(directory)
    counts = [step.instructions for step in steps]
    print(f"flash {sizes.flash}, of which code {sizes.code}; static RAM {sizes.ram}", end="; ")
    print(
        f"stack {max(step.stack_bytes for step in steps)}; malloc {'' if 'malloc' in sizes.symbols else 'not '}linked"
    )
    print(f"instructions a step: median {statistics.median(counts):.0f}, most {max(counts)}")


if __name__ == "__main__":
    main()
