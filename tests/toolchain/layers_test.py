"""Each directory includes only those below it, and what firmware includes lies below the tensors and trainers."""

import re

from programs import ROOT

HEADERS = ROOT / "include/visor"
FIRMWARE_LAYERS = ["core", "backend", "image", "graph", "runtime"]
LAYERS = [
    *FIRMWARE_LAYERS,
    "tensor",
    "ops",
    "nn",
    "optim",
    "inspect",
    "io",
    "freeze",
    "train",
    "vision",
    "rl",
    "sim",
    "deploy",
]
# Documented headers that keep their paths, and what they include.
LAYER_OF_HEADER = {f"io/{name}.hpp": "runtime" for name in ("bytes", "safetensors_header", "migration")}
LAYER_OF_HEADER |= {"runtime/freeze.hpp": "freeze"} | {
    f"runtime/{name}.hpp": "deploy" for name in ("quantise", "pack", "onnx", "drive", "command_output", "latencies")
}


def get_layer(header):
    return LAYERS.index(LAYER_OF_HEADER.get(header, header.partition("/")[0]))


def list_includes(file):
    return re.findall(r'#include "visor/(\w+/[^"]+)"', file.read_text())


def test_a_header_includes_only_its_own_layer_and_lower_ones():
    for file in HEADERS.glob("*/**/*.*"):
        for header in list_includes(file):
            assert get_layer(header) <= get_layer(str(file.relative_to(HEADERS))), f"{file} includes {header}"


def test_firmware_includes_only_its_layers():
    headers = list_includes(HEADERS / "runtime.hpp") + list_includes(HEADERS / "runtime/static_model.hpp")
    assert headers and all(get_layer(header) < len(FIRMWARE_LAYERS) for header in headers)
