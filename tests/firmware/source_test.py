"""Exported source, and loading at run time, on the emulated Cortex-M7."""

import math
import re
import shutil
import struct

import firmware
import pytest
from code_blocks import list_code_blocks
from firmware import BOARD_FLAGS, Input
from programs import BUILD, ROOT, run, visor

HERE = ROOT / "tests/firmware"
EMBED = ROOT / "examples/firmware/pilot.S"
JSON_FLAGS = ["-idirafter", "/usr/include", "-DJSON_NO_IO", "-DJSON_HAS_FILESYSTEM=0", "-DJSON_HAS_RANGES=0"]
STORED_PILOTS = sorted(ROOT.glob("tests/formats/version-*/models/pilot*"))


def make_frame_inputs(models, count):
    """The office at 10 Hz, after a covered lens, a frozen camera, a stall, a sheared frame and an invalid size."""
    frames = firmware.read_frames(models / "frames", "160x120", 0)
    valid_frame = frames[1]
    faults = (
        [valid_frame._replace(data=bytes([16, 128]) * (160 * 120))] * 3
        + frames[:9]
        + [valid_frame] * 30
        + [Input(0)] * 8
    )
    faults += [frame._replace(width=150, height=128) for frame in frames[:200:10]] + [valid_frame._replace(width=0)]
    inputs = [each._replace(time=0.1 * k) for k, each in enumerate([*frames[:3], *faults])]
    return inputs + [frame._replace(time=100 + 0.4 * k) for k, frame in enumerate(frames[:count])]


def make_value_inputs(count):
    inputs = firmware.make_values(4, count, 0.02)
    inputs[10] = inputs[10]._replace(data=struct.pack("<4f", 0, math.nan, 0, 0))
    inputs[20] = inputs[20]._replace(data=inputs[20].data[:12])
    inputs[30:60] = [Input(each.time) for each in inputs[30:60]]
    return inputs


def replay_loaded_on_host(directory, pilot):
    loaded = directory / "loaded"
    shutil.copytree(HERE / "loaded", loaded)
    for name in ("pilot.h", "pilot.cpp"):
        shutil.copy(directory / name, loaded)
    run("gcc", "-c", *firmware.get_replay_flags(directory), "-o", loaded / "replay.o")
    flags = ["-std=c++20", "-DVISOR_COMPILED", "-fopenmp", "-I", ROOT / "include", f'-DPILOT="{pilot}"']
    sources = [loaded / "pilot.cpp", loaded / "replay.o", EMBED, BUILD / "libvisor_compiled.a"]
    run("g++", *flags, *sources, "-o", loaded / "replay")
    return firmware.parse_steps(run(loaded / "replay", cwd=directory).stdout)


def read_cost(pilot):
    """flash, constants, arena, stack, file, alignment, loaded arena, heap"""
    return [int(number) for number in re.findall(r" (\d+)\b", visor("info", pilot, "--target", "cortex-m7").stdout)]


FRAME_FAULTS = {
    "blank frame",
    "sheared frame",
    "stale frame",
    "stale frame: frozen camera",
    "the frame's size or stride is not valid",
}
VALUE_FAULTS = {"stale frame", "the observation has NaN or infinity", "the observation does not fit the policy"}


@pytest.mark.parametrize(
    ("name", "count"),
    [("cart", 1000), ("cart-int8", 1000), ("ops", 70), ("office", 1000), ("office-int8", 1000), ("goggles-int8", 1000)],
)
def test_source_gives_the_runtimes_decisions_within_the_stated_memory(tmp_path, models, name, count):
    takes_frames = name.startswith(("office", "goggles"))
    visor("export", models / name, "--cpp", tmp_path / "pilot.hpp")
    firmware.write_inputs(tmp_path, make_frame_inputs(models, count) if takes_frames else make_value_inputs(count))
    expected = [step.command for step in replay_loaded_on_host(tmp_path, models / name)]
    faults = {command.rpartition(",")[2] for command in expected}
    assert faults >= {"", *(FRAME_FAULTS if takes_frames else VALUE_FAULTS)} and len(set(expected)) > 8

    if name == "ops":
        kernels = [
            "matmul",
            "max_pool",
            "pad",
            "lstm_cell",
            "norm",
            "run_depthwise",
            "push_frame",
            "Convert",
            "Gather",
            "TopK",
            "CumulativeSum",
        ]
        assert all(kernel in (tmp_path / "pilot.hpp").read_text() for kernel in kernels)

    max_flash, _, arena, max_stack, *_ = read_cost(models / name)
    for optimization in ("-O2", "-Os"):
        sizes = firmware.compile_pilot(tmp_path, optimization)
        steps = firmware.replay_on_board(tmp_path)
        assert [step.command for step in steps] == expected
        assert not sizes.symbols & {"malloc", "_malloc_r", "_Znwj", "abort", "__cxa_guard_acquire"}
        assert sizes.flash <= max_flash and arena <= sizes.ram <= arena + 1500
        assert 0 < max(step.stack_bytes for step in steps) <= max_stack


@pytest.mark.parametrize("name", ["cart", "goggles-int8", "office-int8", "ops", *STORED_PILOTS], ids=str)
@pytest.mark.parametrize("allocates_arena", [0, 1])
def test_loading_returns_an_error_whenever_the_heap_is_too_small(tmp_path, models, name, allocates_arena):
    flags = [*firmware.GCC[1:], "-O1", *firmware.SECTION_FLAGS]
    program = models / f"small_heap_{allocates_arena}.o"
    if not program.exists():
        arguments = [*firmware.CXX_FLAGS, *JSON_FLAGS, "-c", HERE / "small_heap.cpp", "-o", program]
        run("arm-none-eabi-g++", f"-DALLOCATES_ARENA={allocates_arena}", *flags, *arguments)
    sources = [program, f'-DPILOT="{models / name}"', EMBED]
    run("arm-none-eabi-g++", *flags, *BOARD_FLAGS, "-Wl,--gc-sections", *sources, "-o", tmp_path / "program")
    lines = firmware.run([*firmware.QEMU, tmp_path / "program"]).splitlines()
    *_, stated_arena, stated_heap = read_cost(models / name)
    heap, peak, arena = map(int, lines[1].split(","))
    assert arena == stated_arena and 1.25 * peak <= stated_heap - 4096
    assert heap <= 1.02 * (stated_heap + allocates_arena * stated_arena)


def test_the_manuals_c_program_builds_with_arduinos_macros_and_drives(tmp_path, models):
    page = ROOT / "docs/firmware.md"
    (tmp_path / "Arduino.h").write_text(
        "#define min(a, b) ((a) < (b) ? (a) : (b))\n#define max(a, b) ((a) > (b) ? (a) : (b))\n"
        "#define abs(x) ((x) > 0 ? (x) : -(x))\n#define round(x) ((long)((x) + 0.5))\n#define sq(x) ((x) * (x))\n"
        "#define bit(b) (1UL << (b))\n#define word(...) makeWord(__VA_ARGS__)\n#define LOW 0\n#define HIGH 1\n"
    )
    (tmp_path / "main.c").write_text(list_code_blocks(page, "c")[0])
    (tmp_path / "CMakeLists.txt").write_text(list_code_blocks(page, "cmake")[0])
    (tmp_path / "visor").symlink_to(ROOT)
    for name in ("board.c", "board.h"):
        shutil.copy(ROOT / "examples/firmware" / name, tmp_path)
    visor("export", models / "office-int8", "--cpp", tmp_path / "pilot.hpp")

    flags = " ".join([*firmware.GCC[1:], "-include", str(tmp_path / "Arduino.h"), *firmware.WARNINGS])
    link_flags = " ".join(map(str, [*BOARD_FLAGS[:3], tmp_path / "start.o"]))
    run(*firmware.GCC, "-c", BOARD_FLAGS[3], "-o", tmp_path / "start.o")
    options = [f"-DCMAKE_C_FLAGS={flags}", f"-DCMAKE_CXX_FLAGS={flags}", f"-DCMAKE_EXE_LINKER_FLAGS={link_flags}"]
    toolchain = ["--toolchain", firmware.BOARD / "toolchain.cmake"]
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build", *toolchain, *options)
    run("cmake", "--build", tmp_path / "build")
    assert not re.search("eigen_INCLUDE|OpenMP_", (tmp_path / "build/CMakeCache.txt").read_text())
    lines = firmware.run([*firmware.QEMU, tmp_path / "build/robot"]).splitlines()
    assert len(set(lines)) > 2 and lines[-1].startswith("0.000 m/s, 0.000 rad/s")


def test_the_runtime_compiles_under_strict_warnings():
    arguments = [*firmware.GCC, *firmware.CXX_FLAGS, *JSON_FLAGS, *firmware.WARNINGS, "-fsyntax-only"]
    run(*arguments, ROOT / "examples/firmware/main.cpp")


def test_two_pilots_share_a_program_with_the_users_own_names(tmp_path, models):
    visor("export", models / "cart", "--cpp", tmp_path / "left.hpp")
    visor("export", models / "cart-int8", "--cpp", tmp_path / "right.hpp")
    (tmp_path / "main.cpp").write_text(
        "struct Velocity {}; struct Layer {}; struct Region {}; int Function;\n"
        '#include "left.hpp"\n#include "right.hpp"\n'
        "static visor_left::Pilot left;\nstatic visor_right::Pilot right;\nconst float x[] = {0, 0, 0.2F, 1};\n"
        "int main() { return left.act(x).action < 0 || right.act(x).action < 0"
        " || left.scores()[0] == right.scores()[0]; }"
    )
    run("g++-12", *firmware.CXX_FLAGS, "-fsingle-precision-constant", tmp_path / "main.cpp", "-o", tmp_path / "main")
    run(tmp_path / "main")
