"""Runs each job in visor and in every mode of every peer, each in its own process, and prints the ratios."""

import argparse
import functools
import json
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import reference
import torch
from peer_jobs import LEARNING, Mode, inference, jobs_on, modes_of, step_of
from safetensors.torch import load_file
from time_peers import add_arguments, set_precision
from torch.utils.flop_counter import FlopCounterMode

HERE = Path(__file__).parent
AVX2 = {
    "VISOR_ISA": "avx2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}


@dataclass
class Timing:
    name: str
    ms: float
    peak_mb: float


def run(command: list[object], args: argparse.Namespace) -> tuple[str, float]:
    """The output and, on the CPU, the peak memory in MB by GNU time: a direct child would inherit our own peak."""
    with tempfile.NamedTemporaryFile("r") as peak:
        meter = ["time", "--format=%M", "--output", peak.name] if args.device == "cpu" else []
        environment = os.environ | {"OMP_NUM_THREADS": str(args.threads)} | (AVX2 if args.avx2 else {})
        output = subprocess.check_output([*meter, *map(str, command)], env=environment, text=True)
        return output, int(peak.read() or 0) / 1024


def time_visor(case: str, args: argparse.Namespace) -> Timing:
    flags = [f"--benchmark_filter=^{case}$", f"--benchmark_min_time={args.seconds / 5}", "--benchmark_repetitions=5"]
    output, peak = run([args.bench, *flags, "--benchmark_format=json"], args)
    repeats = [row["real_time"] for row in json.loads(output)["benchmarks"] if row["run_type"] == "iteration"]
    return Timing("visor " + case.split("/")[1], statistics.median(repeats), peak)


def time_peers(job: str, args: argparse.Namespace) -> list[Timing]:
    """On the CPU each mode has its own process, for its peak memory."""
    flags = [f"--{name}={getattr(args, name)}" for name in ("device", "precision", "threads", "seconds")]
    command = [sys.executable, HERE / "time_peers.py", job, *flags, *["--compile"] * args.compile]
    choices = [["--mode", mode.name] for mode in modes_of(job, args)] if args.device == "cpu" else [[]]
    outputs = [run([*command, *choice], args) for choice in choices]
    return [
        Timing(row["mode"], row["ms"], peak) for text, peak in outputs for row in map(json.loads, text.splitlines())
    ]


@torch.no_grad()
def run_peer(job: str, exported: reference.Tensors, mode: Mode) -> torch.Tensor:
    """The peer's result on visor's weights and inputs. A compiled mode is run eagerly."""
    if reference.is_update(job):
        with torch.autocast(mode.device, torch.bfloat16, enabled=mode.precision == "bf16"):
            return reference.expected(job, {name: value.to(mode.device) for name, value in exported.items()})
    net, x = reference.load_inference_network(job, exported), exported["x"].permute(0, 3, 1, 2)
    output = inference(net, x.contiguous(), replace(mode, compiled=False))()
    result = output if isinstance(output, torch.Tensor) else torch.tensor(np.array(output))
    return reference.to_channels_last(result[None] if result.dim() == 3 else result)


def measure_errors(job: str, case: str, peers: list[Mode], args: argparse.Namespace) -> list[str]:
    """visor's relative error against float64, and then each peer's."""
    if job in LEARNING:
        return []
    with tempfile.TemporaryDirectory() as directory:
        file = Path(directory) / "case.safetensors"
        run([args.bench, "export", case, file], args)
        exported = load_file(file)
    results = [exported["result"], *(run_peer(job, exported, peer) for peer in peers)]
    return [f"{error:.1e}" for error in reference.compute_relative_errors(job, exported, args.device, results)]


def find_cases(job: str, args: argparse.Namespace) -> dict[str, str]:
    """visor's case for each precision that has as many bits as the peers', and that this machine supports."""
    precisions = [args.precision] + ["int16"] * (args.precision == "bf16" and args.device == "cpu")
    cases = {precision: f"{job}/{precision}" + "/cuda" * (args.device == "cuda") for precision in precisions}
    supported = run([args.bench, "--benchmark_list_tests"], args)[0].split()
    cases = {precision: case for precision, case in cases.items() if case in supported}
    if not cases:
        sys.exit(f"visor cannot run {job} in {args.precision} on this machine's {args.device}")
    return cases


def compare_errors(job: str, args: argparse.Namespace) -> list[dict[str, str]]:
    """A row for each of visor's precisions, with the error of each peer in its first mode."""
    peers = {mode.peer: mode for mode in reversed(modes_of(job, args))}
    rows = []
    for case in find_cases(job, args).values():
        visor_error, *peer_errors = measure_errors(job, case, list(peers.values()), args)
        description = ", ".join(f"{peer} {error}" for peer, error in zip(peers, peer_errors, strict=True))
        rows.append({"Job": case, "visor": visor_error, f"Peers in {args.precision}": description})
    return rows


@functools.cache
def gigaflops(job: str) -> float:
    """Of its convolutions and matrix products, done directly. Winograd's can so pass the ceiling."""
    step = step_of(job, Mode())
    with FlopCounterMode(display=False) as counter:
        step()
    return float(counter.get_total_flops()) / 1e9


def compare(job: str, ceilings: dict[str, float], args: argparse.Namespace) -> list[dict[str, str]]:
    """A row for each of visor's precisions with as many bits as the peers'."""
    cases = find_cases(job, args)
    timings = {p: time_visor(case, args) for p, case in cases.items()}
    peers = time_peers(job, args)
    for timing in (*timings.values(), *peers):
        print(f"{job:26}{timing.name:36}{timing.ms:10.3f} ms{timing.peak_mb:8.0f} MB", file=sys.stderr, flush=True)
    best = min(peers, key=lambda timing: timing.ms)
    best_mode = next(mode for mode in modes_of(job, args) if mode.name == best.name)
    rows = []
    for precision, ours in timings.items():
        row = {
            "Job": f"{job}/{precision}",
            "visor, ms": f"{ours.ms:.4g}",
            "Fastest peer": best.name,
            "Its ms": f"{best.ms:.4g}",
            "Speed-up": f"{best.ms / ours.ms:.2f}x",
        }
        if args.device == "cuda":
            eager = min(timing.ms for timing in peers if "eager" in timing.name and timing.name.endswith("graph"))
            row["Against eager, as a graph"] = f"{eager / ours.ms:.2f}x"
        else:
            row["ncnn, ms"] = "".join(f"{timing.ms:.4g}" for timing in peers if timing.name == "ncnn")
            # PyTorch's counter skips its fused LSTM, and overcounts the gradient of a grouped convolution.
            is_countable = job not in LEARNING and not job.startswith(("lstm", "mobilenet"))
            row["Of the ceiling"] = (
                f"{1e3 * gigaflops(job) / ours.ms / ceilings[precision]:.0%}" if is_countable else ""
            )
            row["Peak MB: visor / leanest"] = f"{ours.peak_mb:.0f} / {min(timing.peak_mb for timing in peers):.0f}"
        rows.append(row | {"Error: visor / peer": " / ".join(measure_errors(job, cases[precision], [best_mode], args))})
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    parser.add_argument("--bench", type=Path, default=HERE.parent / "build/bin/visor-bench")
    parser.add_argument("--errors", action="store_true", help="time nothing, and print every peer's error")
    args = parser.parse_args()
    set_precision(args.precision)
    ceilings: dict[str, float] = {}
    if args.device == "cpu" and not args.errors:
        for line in run([args.bench.with_name("visor-ceiling")], args)[0].splitlines():
            ceilings |= json.loads(line)
            print("ceiling, Gop/s:", line, file=sys.stderr)
    for number, job in enumerate(args.jobs or jobs_on(args.device, args.precision)):
        rows = compare_errors(job, args) if args.errors else compare(job, ceilings, args)
        if number == 0:
            print("| " + " | ".join(rows[0]) + " |\n" + "|---" * len(rows[0]) + "|")
        print(*("| " + " | ".join(row.values()) + " |" for row in rows), sep="\n", flush=True)


if __name__ == "__main__":
    main()
