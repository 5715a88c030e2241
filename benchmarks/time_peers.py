"""Times jobs in the peers, and prints a JSON line per job and mode with the median milliseconds per step."""

import argparse
import json
import time
import warnings

import torch
from engines import Step
from peer_jobs import JOBS, Mode, jobs_on, modes_of, step_of
from timing import median_ms


def as_graph(step: Step) -> Step:
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=side):
        step()
    return lambda: (graph.replay(), step)  # the step holds the tensors that the graph uses


def warm_ms(step: Step, mode: Mode, seconds: float) -> float:
    """After the same warm-up as visor-bench's. Every step waits for the device."""

    def finished() -> None:
        step()
        if mode.device == "cuda":
            torch.cuda.synchronize()

    start = time.perf_counter()
    finished()
    if time.perf_counter() - start < 5 or mode.device == "cuda" or mode.compiled:
        finished()
        finished()
    return median_ms(finished, seconds)


def set_precision(precision: str) -> None:
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = precision != "fp32"


def known_job(name: str) -> str:
    if name not in JOBS:
        raise argparse.ArgumentTypeError(f"there is no job {name}; choose from {', '.join(JOBS)}")
    return name


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("jobs", nargs="*", type=known_job, metavar="JOB", help=", ".join(JOBS))
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--precision", choices=["fp32", "tf32", "bf16", "int8"], default="fp32")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--seconds", type=float, default=3, help="how long to time each mode")
    parser.add_argument("--compile", action="store_true", help="also time torch.compile (minutes of warm-up)")
    parser.add_argument("--avx2", action="store_true", help="compare.py holds both sides to AVX2")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    parser.add_argument("--mode", help="only the mode of this name")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(args.threads)
    torch.backends.cudnn.benchmark = True
    set_precision(args.precision)
    for job in args.jobs or jobs_on(args.device, args.precision):
        for mode in modes_of(job, args):
            if args.mode not in (None, mode.name):
                continue
            step = step_of(job, mode)
            ms = warm_ms(as_graph(step) if mode.graph else step, mode, args.seconds)
            print(json.dumps({"job": job, "mode": mode.name, "ms": round(ms, 4)}), flush=True)


if __name__ == "__main__":
    main()
