"""Success through goggles in every room, beside the rivals, and how well the verdict predicts it.

usage: room_results.py VISOR OUTPUT_DIRECTORY    Finished steps are kept, so the same command resumes.
"""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rooms.catalog import ROOMS

SEEDS = range(3)
THIRD_PARTY_ROOMS = [name for name, room in ROOMS.items() if room.split != "control"]
ALL_ROOMS = [*THIRD_PARTY_ROOMS, "office-loft", "office-lab", "office-lounge"]


def get_environment_name(room: str) -> str:
    return f"gym:rooms:{room}-v0" if room in ROOMS else room


@dataclass
class Experiment:
    visor: Path
    root: Path

    def run_command(self, *words: object) -> str:
        environment = os.environ | {"PYTHONPATH": str(Path(__file__).resolve().parent), "OMP_NUM_THREADS": "1"}
        return subprocess.check_output([self.visor, *map(str, words)], env=environment, text=True)

    def load_or_measure(self, name: str, *words: object) -> Any:
        path = self.root / "results" / f"{name}.json"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(self.run_command(*words, "--json"))
        return json.loads(path.read_text())

    def record_frames(self, room: str) -> Path:
        directory = self.root / "frames" / room
        if not directory.exists():
            self.run_command("record", "--env", get_environment_name(room), "--out", directory)
        return directory

    def train_policy(self, seed: int, simulator: str = "office") -> Path:
        directory = self.root / f"policy-{simulator}-{seed}"
        flags = ["--algo", "a3c", "--steps", 300_000 if simulator == "office" else 600_000, "--seed", seed]
        self.run_command("agent", "train", "--env", simulator, *flags, "--out", directory)
        return directory / "policy.safetensors"

    def train_goggles(self, room: str, seed: int, recipe: str = "distill") -> Path:
        """The steady recipe gets a third of its steps: it is here to make goggles that swap classes."""
        directory = self.root / "goggles" / f"{room}-{recipe}-{seed}"
        flags = ["--recipe", recipe, "--seed", seed, *(["--steps", 3000] if recipe == "steady" else [])]
        self.run_command(
            "goggles", "train", self.record_frames("office"), self.record_frames(room), *flags, "--out", directory
        )
        return directory / "goggles.safetensors"

    def measure_success(self, room: str, policy: Path, goggles: Path | None = None, episode_count: int = 200) -> float:
        name = f"{room}.{policy.parent.name}.{goggles.parent.name if goggles else 'none'}"
        flags = [
            "--env",
            get_environment_name(room),
            "--episodes",
            episode_count,
            *(["--goggles", goggles] if goggles else []),
        ]
        return round(100 * float(self.load_or_measure(name, "agent", "eval", policy, *flags)["success_rate"]), 1)

    def is_flagged(self, room: str, goggles: Path) -> bool:
        words = ["goggles", "eval", goggles, self.record_frames(room), "--sim", self.record_frames("office")]
        return bool(self.load_or_measure(f"{room}.verdict.{goggles.parent.name}", *words)["verdict"] != "drive")


def main() -> None:
    experiment = Experiment(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
    experiment.record_frames("office")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        *policies, rival = pool.map(experiment.train_policy, [*SEEDS, 0], ["office"] * len(SEEDS) + ["office-random"])
        goggles = list(pool.map(lambda room: [experiment.train_goggles(room, seed) for seed in SEEDS], ALL_ROOMS))

        def measure_room(index: int) -> tuple[str, list[tuple[float, bool]]]:
            room = ALL_ROOMS[index]
            rates = [experiment.measure_success(room, *pair) for pair in zip(policies, goggles[index], strict=True)]
            rivals = [experiment.measure_success(room, policy, None, 100) for policy in (policies[0], rival)]
            # Goggles that may be bad: those of two other rooms, and the steady recipe's.
            others = [goggles[index - 1][0], goggles[index - 4][0]]
            others += [experiment.train_goggles(room, 0, "steady")] if room in ROOMS else []
            other_rates = [experiment.measure_success(room, policies[0], model, 50) for model in others]
            flags = [experiment.is_flagged(room, model) for model in goggles[index] + others]
            row = f"| {room} | {rivals[0]:g} | {rivals[1]:g} | {', '.join(f'{rate:g}' for rate in rates)} |"
            return row, list(zip(rates + other_rates, flags, strict=True))

        results = list(pool.map(measure_room, range(len(ALL_ROOMS))))

    print("| Room | No goggles | Colour randomisation | Default goggles |\n|---|---|---|---|")
    print(*(row for row, _ in results), sep="\n")
    print("the rival in its own simulator:", experiment.measure_success("office-random", rival))
    for title, low, high in (("under 70%", 0, 69.9), ("70% to 90%", 70, 90), ("over 90%", 90.1, 100)):
        flags = [is_flagged for _, verdicts in results for rate, is_flagged in verdicts if low <= rate <= high]
        print(f"the verdict flags {sum(flags)} of {len(flags)} goggles with a success rate of {title}")


if __name__ == "__main__":
    main()
