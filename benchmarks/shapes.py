"""Times a seeded draw of layer shapes, and each element-wise op, reduction and loss, in visor and in PyTorch."""

import argparse
import json
import math
import multiprocessing
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from timing import median_ms
from torch import Tensor
from torch.nn import functional as F

Step = Callable[[], object]


@dataclass
class Layer:
    """`backward` is the forward pass and all three gradients. A 1x1 image makes it a Linear layer."""

    batch: int
    height: int
    width: int
    inputs: int
    outputs: int
    kernel: int
    stride: int
    dilation: int
    transposed: bool
    backward: bool

    @staticmethod
    def draw(rng: random.Random) -> "Layer":
        def between(low: int, high: int) -> int:
            return round(math.exp(rng.uniform(math.log(low), math.log(high))))

        channels, backward = (between(1, 512), between(1, 512)), rng.random() < 0.5
        if rng.random() < 0.05:
            return Layer(between(1, 256), 1, 1, *channels, 1, 1, 1, False, backward)
        window = (
            rng.choice([1, 2, 3, 3, 3, 4, 5, 6, 7, 8, 9]),
            rng.choice([1, 1, 1, 2, 2, 3, 4]),
            rng.choice([1, 1, 1, 1, 2, 3, 4]),
        )
        return Layer(
            between(1, 256), between(7, 720), between(7, 720), *channels, *window, rng.random() < 0.15, backward
        )

    def is_within_limits(self) -> bool:
        """10 GFLOP and 256 MB."""
        pixels = self.batch * self.height * self.width
        out_pixels = pixels * self.stride ** (2 if self.transposed else -2)
        weights = self.inputs * self.outputs * self.kernel**2
        flops = 2 * weights * min(pixels, out_pixels) * (3 if self.backward else 1)
        floats = (pixels * self.inputs + out_pixels * self.outputs + weights) * (2 if self.backward else 1)
        return bool(flops <= 10e9 and 4 * floats <= 256e6)

    def steps(self) -> Iterator[Step]:
        """One for each memory layout."""
        for layout in (torch.contiguous_format, torch.channels_last):
            yield self.step(layout)

    def step(self, layout: torch.memory_format) -> Step:
        channels = (self.inputs, self.outputs) if self.transposed else (self.outputs, self.inputs)
        x = torch.rand(self.batch, self.inputs, self.height, self.width).contiguous(memory_format=layout)
        w = torch.randn(*channels, self.kernel, self.kernel).contiguous(memory_format=layout)
        layer = F.conv_transpose2d if self.transposed else F.conv2d
        options = {"stride": self.stride, "padding": self.kernel // 2 * self.dilation, "dilation": self.dilation}
        if self.height == 1:
            x, w, layer, options = x.flatten(1), w.flatten(1), F.linear, {}
        leaves = [t.requires_grad_(self.backward) for t in (x, w, torch.randn(self.outputs))]
        if not self.backward:
            return lambda: layer(*leaves, **options)
        dy = torch.rand_like(layer(*leaves, **options))
        return lambda: torch.autograd.grad(layer(*leaves, **options), leaves, dy)


UNARY = "abs square sqrt exp log sin cos relu leaky_relu tanh sigmoid softplus elu sum mean var amax amin".split()  # noqa: SIM905
BINARY = ["add", "sub", "mul", "div", "maximum", "minimum", "lt", "le", "eq"]
LOSSES = ["l1_loss", "mse_loss", "huber_loss", "binary_cross_entropy", "binary_cross_entropy_with_logits"]
ALONG_ROWS = ["softmax", "log_softmax", "argmax", "argmin"]
OTHERS = ["pow", "clamp", "where", "cross_entropy"]


@dataclass
class Op:
    op: str
    rows: int
    columns: int

    def steps(self) -> Iterator[Step]:
        a, b = torch.rand(2, self.rows, self.columns)
        others: dict[str, tuple[Tensor | float, ...]] = {
            "pow": (a, 1.7),
            "clamp": (a, 0.2, 0.8),
            "where": (a < b, a, b),
            "cross_entropy": (a, (a < b)[:, 0].long()),
        }
        arguments = others.get(self.op) or ((a,) if self.op in UNARY else (a, -1) if self.op in ALONG_ROWS else (a, b))
        function = getattr(F if self.op in LOSSES or not hasattr(torch, self.op) else torch, self.op)
        yield lambda: function(*arguments)


def warm_ms(step: Step, calls: int, seconds: float) -> float:
    step()
    return median_ms(step, seconds, calls)


def pytorch_ms(case: Layer | Op, calls: int, seconds: float) -> float:
    return min(warm_ms(step, calls, seconds) for step in case.steps())


def speed_ups(cases: list[Layer] | list[Op], args: argparse.Namespace) -> list[tuple[float, str]]:
    results = []
    with subprocess.Popen([args.program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as visor:
        assert visor.stdin and visor.stdout
        for case in cases:
            calls = 100 if isinstance(case, Op) and case.rows < 100 else 1
            print(json.dumps(asdict(case) | {"calls": calls, "seconds": args.seconds}), file=visor.stdin, flush=True)
            ours = float(visor.stdout.readline())
            time.sleep(0.02)  # for visor's threads to stop spinning
            try:  # in a process of its own, since some shapes crash it
                with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
                    theirs = child.submit(pytorch_ms, case, calls, args.seconds).result()
            except BrokenProcessPool:
                print(f"left out, as PyTorch crashed: {case}", flush=True)
                continue
            results.append((theirs / ours, f"{theirs / ours:6.2f}x {ours:9.4f} ms  {case}"))
            print(results[-1][1], file=sys.stderr, flush=True)
    return sorted(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--layers", type=int, default=200)
    parser.add_argument("--ops", nargs="*", default=UNARY + BINARY + LOSSES + ALONG_ROWS + OTHERS)
    parser.add_argument("--seconds", type=float, default=0.03, help="how long to time each side, at least")
    parser.add_argument("--program", type=Path, default=Path(__file__).parents[1] / "build/bin/visor-shapes")
    args = parser.parse_args()
    rng = random.Random(args.seed)
    layers: list[Layer] = []
    while len(layers) < args.layers:
        if (layer := Layer.draw(rng)).is_within_limits():
            layers.append(layer)
    groups: dict[str, list[Layer] | list[Op]] = {
        "layers": layers,
        "ops on 100 elements": [Op(op, 10, 10) for op in args.ops],
        "ops on 10 million": [Op(op, 10_000, 1000) for op in args.ops],
    }
    for name, cases in groups.items():
        if results := speed_ups(cases, args) if cases else None:
            ratios = [ratio for ratio, _ in results]
            mean, under = statistics.geometric_mean(ratios), sum(ratio < 0.8 for ratio in ratios)
            print(f"{len(ratios)} {name}: geometric mean {mean:.2f}x, {under} under 0.8x. The slowest:")
            print(*(line for _, line in results[:12]), sep="\n", flush=True)


if __name__ == "__main__":
    main()
