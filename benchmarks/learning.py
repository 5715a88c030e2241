"""Trains visor and Stable-Baselines3, each with its defaults, for the same steps on third-party environments."""

import argparse
import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import gymnasium
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

VISOR = Path(__file__).resolve().parent.parent / "build/bin/visor"
EPISODES = 100


@dataclass(frozen=True)
class Task:
    env: str
    algorithm: str
    steps: int
    source: str = ""  # the task whose agent visor transfers; the peer has no transfer, and starts anew

    @property
    def is_doom(self) -> bool:
        return self.env.startswith("Vizdoom")


TASKS = {
    "cartpole-ppo": Task("CartPole-v1", "ppo", 150_000),
    "cartpole-dqn": Task("CartPole-v1", "dqn", 50_000),
    "pendulum-ppo": Task("Pendulum-v1", "ppo", 150_000),
    "doom-dqn": Task("VizdoomBasic-v1", "dqn", 20_000),
    "doom-transfer": Task("VizdoomBasic-MultiBinary-v1", "dqn", 4_000, source="doom-dqn"),
}


def visor(*words: object) -> str:
    command = [str(word) for word in (VISOR, "agent", *words, "--threads", 1)]
    environment = os.environ | {"VISOR_PYTHON": sys.executable}
    return subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout


def run_visor(name: str, seed: int) -> float:
    task, run = TASKS[name], Path(f"{name}-{seed}")
    env = f"gym:{task.env}" + "?frame_skip=4" * task.is_doom
    if task.source:
        start = ["transfer", f"{task.source}-{seed}/policy.safetensors"]
    else:
        start = ["train", "--algo", task.algorithm]
    visor(*start, "--env", env, "--steps", task.steps, "--seed", seed, "--out", run)
    report = visor("eval", run / "policy.safetensors", "--env", env, "--episodes", EPISODES, "--json")
    return float(json.loads(report)["mean_return"])


def peer_env(task: Task) -> object:
    """Doom gets what visor gives it: four grey 80x60 frames, and one choice for each mix of buttons."""
    if not task.is_doom:
        return Monitor(gymnasium.make(task.env))
    import numpy as np
    import vizdoom.gymnasium_wrapper  # noqa: F401
    from gymnasium import spaces, wrappers
    from PIL import Image

    env = wrappers.TransformObservation(
        gymnasium.make(task.env, frame_skip=4),
        lambda o: np.asarray(Image.fromarray(o["screen"]).convert("L").resize((80, 60), Image.BOX)),
        spaces.Box(0, 255, (60, 80), np.uint8),
    )
    if task.source:
        env = wrappers.TransformAction(env, lambda a: np.array(np.unravel_index(a, (2, 2, 2))), spaces.Discrete(8))
    return Monitor(wrappers.FrameStackObservation(env, 4, padding_type="zero"))


def run_peer(name: str, seed: int) -> float:
    task = TASKS[name]
    torch.set_num_threads(1)
    options = {"buffer_size": task.steps} if task.algorithm == "dqn" else {}
    policy = "CnnPolicy" if task.is_doom else "MlpPolicy"
    agent = getattr(sb3, task.algorithm.upper())(policy, peer_env(task), seed=seed, device="cpu", **options)
    return float(evaluate_policy(agent.learn(task.steps), peer_env(task), EPISODES)[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=", ".join(TASKS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--out", type=Path, default=Path("runs/learning"), help="finished results are kept here")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    os.chdir(args.out)
    for name in args.tasks or TASKS:
        for side, run in (("visor", run_visor), ("sb3", run_peer)):
            for seed in range(args.seeds):
                kept, start = Path(f"{name}-{seed}-{side}.json"), time.perf_counter()
                if not kept.exists():
                    result = {"mean_return": round(run(name, seed), 1), "seconds": round(time.perf_counter() - start)}
                    kept.write_text(json.dumps(result))
                print(name, side, f"seed {seed}", kept.read_text(), flush=True)


if __name__ == "__main__":
    main()
