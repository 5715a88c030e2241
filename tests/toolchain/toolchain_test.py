"""The firmware and CUDA headers are C++20 for GCC 12, and a compiler that is too old gets one #error."""

import pytest
from programs import CUDA_HEADERS, ROOT, assert_one_compiler_error, run

GCC_12 = ["g++-12", "-std=c++20", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-I", ROOT / "include", "-xc++", "-"]


def test_gcc_12_compiles_the_firmware_headers():
    run(*GCC_12, "-fno-exceptions", "-fno-rtti", input="#include <visor/runtime.hpp>")


def test_gcc_12_compiles_the_cuda_headers():
    """on_host.cpp defines the functions that the kernels leave to backend.cu."""
    source = "".join(f"#include <{header}>\n" for header in [*CUDA_HEADERS, ROOT / "tests/cuda/on_host.cpp"])
    run(*GCC_12, "-DVISOR_COMPILED", "-isystem", "/usr/include/eigen3", input=source)


@pytest.mark.parametrize("header", ["nn.hpp", "visor.hpp", "agents.hpp", "style.hpp", "inspect.hpp"])
@pytest.mark.parametrize(("compiler", "standard"), [("g++-12", "c++23"), ("g++", "c++20"), ("g++", "c++17")])
def test_a_host_header_names_the_standard_it_needs(header, compiler, standard):
    assert_one_compiler_error(f"visor/{header}", compiler, standard, "-std=c++23")


def test_the_firmware_header_names_the_standard_it_needs():
    assert_one_compiler_error("visor/runtime.hpp", "g++-12", "c++17", "-std=c++20")
