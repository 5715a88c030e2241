"""Times each command as a whole process, at a usual size and at ten times that. Its data comes from the simulator."""

import argparse
import shlex
import subprocess
import tempfile
from pathlib import Path

POLICY, GOGGLES = "agent1/policy.safetensors", "goggles1/goggles.safetensors"
# In an order in which each finds what it needs. {n} is the size, and {k} is 1 or 10.
COMMANDS = [
    ("record --env office --frames {n} --out sim{k} --labels labels{k}", 1000),
    ("record --env office-loft --frames {n} --out real{k}", 1000),
    ("agent train --env office --algo a3c --steps {n} --out agent{k}", 8000),
    ("agent train --env pillar --algo dqn --steps {n} --out source{k}", 600),
    ("agent transfer source1/policy.safetensors --env pillar-unseen --actions 24 --steps {n} --out moved{k}", 600),
    (f"agent eval {POLICY} --env office --episodes {{n}}", 30),
    (f"agent play {POLICY} --env office --episodes {{n}} --out play{{k}}.mp4", 2),
    ("goggles train sim{k} real{k} --recipe steady --steps {n} --out goggles{k}", 150),
    (f"goggles apply {GOGGLES} real{{k}} --out seen{{k}}", 1000),
    (f"goggles apply {GOGGLES} real{{k}} --out seen{{k}}.mp4", 1000),
    (f"goggles eval {GOGGLES} seen{{k}}.mp4", 1000),
    ("segmenter train sim{k} labels{k} --steps {n} --out segmenter{k}", 100),
    ("segmenter eval segmenter1/segmenter.safetensors sim{k} labels{k}", 1000),
    (f"pack --policy {POLICY} --goggles {GOGGLES} --precision int16 --frames real{{k}} --out pilot{{k}}", 1000),
    ("drive pilot1 --input real{k}", 1000),
]
STYLE_COMMANDS = [
    ("style train real1/episode_0001/frame_0001.png real{k} --weights weights --steps {n} --out style{k}", 40),
    ("style apply style1/style.safetensors seen{k}.mp4 --out styled{k}.mp4", 1000),
    ("style eval style1/style.safetensors seen{k}.mp4", 1000),
]


def timed(command: list[str], folder: str) -> str:
    done = subprocess.run(["time", "--format=%e %M", *command], cwd=folder, capture_output=True, text=True)
    if done.returncode != 0:
        raise SystemExit(done.stderr)
    seconds, kilobytes = done.stderr.splitlines()[-1].split()
    return f"{seconds} s, {int(kilobytes) // 1024} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--visor", type=Path, default=Path(__file__).parents[1] / "build/bin/visor")
    parser.add_argument("--weights", type=Path, help="a loss network; with it, the style commands are timed too")
    args = parser.parse_args()
    visor = str(args.visor.resolve())
    print("| Command | Size | At that size | At ten times |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        if args.weights:
            Path(folder, "weights").symlink_to(args.weights.resolve())
        for command, size in COMMANDS + STYLE_COMMANDS * bool(args.weights):
            cells = [timed([visor, *shlex.split(command.format(n=size * k, k=k))], folder) for k in (1, 10)]
            print(f"| `{command.format(n='N', k='')}` | {size} | {cells[0]} | {cells[1]} |", flush=True)


if __name__ == "__main__":
    main()
