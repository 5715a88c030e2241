import os
import re
import subprocess
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("VISOR_BUILD", ROOT / "build"))
VISOR = BUILD / "bin/visor"
OUTSIDE = ROOT / "tests/support/outside"
CUDA_SOURCES = "".join(file.read_text() for file in sorted(ROOT.glob("include/visor/backend/cuda/*.cu*")))
CUDA_HEADERS = re.findall(r'#include "(visor/.*\.hpp)"', CUDA_SOURCES)

# No test downloads by accident, or writes to the user's cache.
os.environ |= {"HF_HUB_OFFLINE": "1", "XDG_CACHE_HOME": str(BUILD / "test-cache")}


def run(*words, status=0, **options):
    done = subprocess.run([str(word) for word in words], capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def visor(*words, **options):
    return run(VISOR, *words, **options)


def refused(words, *parts, status=1, **options):
    """The command fails with one line that has all the parts."""
    lines = visor(*words, status=status, **options).stderr.splitlines()
    assert len(lines) == 1 and all(str(part) in lines[0] for part in parts), lines


def fails_midway(words, *parts):
    """A trainer introduces itself, and then fails with one line that has all the parts."""
    lines = visor(*words, status=1).stderr.splitlines()
    assert len(lines) > 1 and all(str(part) in lines[-1] for part in parts), lines


def assert_one_compiler_error(header, compiler, standard, expected_text):
    """The #error, and then the missing file that ends the compilation."""
    flags = [f"-std={standard}", "-fsyntax-only", "-fno-diagnostics-show-caret", "-I", ROOT / "include"]
    output = run(compiler, *flags, "-xc++", "-", input=f"#include <{header}>", status=1).stderr
    errors = re.findall(r"error: (.*)", output)
    assert len(errors) == 2 and expected_text in errors[0] and "compilation stops here" in errors[1], output


def build_outside(folder, targets, *flags):
    run("cmake", "-S", OUTSIDE, "-B", folder, "-G", "Ninja", *flags)
    run("cmake", "--build", folder, "--target", *targets)
    for target in targets:
        assert run(folder / target).stdout == "27 3 4\n"


def write_random_vgg(path):
    """A stand-in for VGG-19, which would teach no style."""
    rng, weights, before = np.random.default_rng(0), {"head.fc.weight": np.zeros((3, 3), np.float32)}, 3
    for k, out in {0: 64, 2: 64, 5: 128, 7: 128, 10: 256, 12: 256, 14: 256, 16: 256, 19: 512, 21: 512}.items():
        weights[f"features.{k}.weight"] = (rng.normal(size=(out, before, 3, 3)) / (2 * before**0.5)).astype(np.float32)
        weights[f"features.{k}.bias"], before = np.zeros(out, np.float32), out
    save_file(weights, path)


def write_random_dinov2(path, seed=0):
    """A stand-in for DINOv2, with one layer and one head. Its features are random functions of a patch's pixels."""
    layer, width = "encoder.layer.0.", 64
    shapes = {"embeddings.cls_token": (1, 1, width), "embeddings.position_embeddings": (1, 10, width)}
    matrices = {f"{layer}attention.attention.{name}": (width, width) for name in ("query", "key", "value")}
    matrices |= {f"{layer}attention.output.dense": (width, width), f"{layer}mlp.fc1": (4 * width, width)}
    matrices |= {f"{layer}mlp.fc2": (width, 4 * width), "embeddings.patch_embeddings.projection": (width, 3, 14, 14)}
    for name, shape in matrices.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    rng = np.random.default_rng(seed)
    weights = {name: rng.normal(0, 0.05, shape).astype(np.float32) for name, shape in shapes.items()}
    for name in (f"{layer}norm1", f"{layer}norm2", "layernorm"):
        weights |= {f"{name}.weight": np.ones(width, np.float32), f"{name}.bias": np.zeros(width, np.float32)}
    weights |= {f"{layer}layer_scale{k}.lambda1": np.ones(width, np.float32) for k in (1, 2)}
    save_file(weights, path)
    return path
