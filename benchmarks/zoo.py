"""Converts the PPO, A2C and DQN agents of a copy of DLR-RM/rl-trained-agents, and compares visor with
Stable-Baselines3: the actions on the observations that visor met, and the mean return from the same seeds.

Contacts amplify rounding errors until an episode takes another course. So where the returns differ by over 1%, the
control gives Stable-Baselines3's difference from itself, when each action is changed in its last bit.

Besides Stable-Baselines3, the environments need box2d, mujoco, imageio and pybullet_envs_gymnasium.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.dqn.policies import DQNPolicy
from zoo_envs import make_env

ROOT = Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT / "examples/python"))
from converter.archive import Archive  # noqa: E402
from converter.conversion import AgentOptions, convert_file  # noqa: E402
from converter.normalization import load_fields  # noqa: E402
from converter.pickles import decode_array, get_class_name  # noqa: E402

Predictor = Callable[[Any], Any]


def load_peer(source: Path, env: Any) -> Predictor:
    """Stable-Baselines3's own policy class with the archive's weights. PPO.load() would run the archive's pickles."""
    archive = Archive(source)
    options = {key: value for key, value in archive.get_value("policy_kwargs").items() if "optimizer" not in key}
    if "activation_fn" in options:
        options["activation_fn"] = getattr(torch.nn, get_class_name(options["activation_fn"]).rpartition(".")[2])
    if archive.get_value("use_sde"):
        options["use_sde"] = True
    policy_class = DQNPolicy if source.parents[1].name == "dqn" else ActorCriticPolicy
    policy = policy_class(env.observation_space, env.action_space, lambda _: 0.0, **options)
    policy.load_state_dict(archive.weights)
    statistics_path = source.with_suffix("") / "vecnormalize.pkl"
    if not statistics_path.exists():
        return lambda observations: policy.predict(observations, deterministic=True)[0]

    fields = load_fields(statistics_path)
    mean, variance = (decode_array(fields["obs_rms"].state[key]) for key in ("mean", "var"))
    deviation, clip = np.sqrt(variance + fields["epsilon"]), fields["clip_obs"]
    return lambda x: policy.predict(np.clip((x - mean) / deviation, -clip, clip).astype("f4"), deterministic=True)[0]


def run_peer(predict: Predictor, env: Any, seeds: list[int]) -> Any:
    """Each episode's return."""
    returns = np.zeros(len(seeds))
    for index, seed in enumerate(seeds):
        observation, _ = env.reset(seed=seed)
        is_done = False
        while not is_done:
            observation, reward, terminated, truncated, _ = env.step(predict(observation)[()])
            returns[index] += reward
            is_done = terminated or truncated
    return returns


def run_visor(policy: Path, env_name: str, args: argparse.Namespace) -> float:
    options = ["--episodes", args.episodes, "--seed", args.seed, "--threads", 1, "--json"]
    command = [str(word) for word in (args.visor, "agent", "eval", policy, "--env", env_name, *options)]
    variables = os.environ | {"VISOR_PYTHON": sys.executable, "PYTHONPATH": str(ROOT / "benchmarks")}
    done = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise ValueError(done.stderr.strip().splitlines()[-1])
    return float(json.loads(done.stdout)["mean_return"])


def compare_agent(source: Path, directory: Path, args: argparse.Namespace) -> str:
    """The table's cells for one agent."""
    notes = convert_file(source, directory / "policy", AgentOptions())
    if "NoFrameskip" in source.stem:
        return "converted; not run, since it needs the Atari ROMs and AtariWrapper"
    time_feature = any(note.endswith("TimeFeatureWrapper") for note in notes)
    try:
        env = make_env(source.stem, time_feature)
    except (ImportError, gymnasium.error.Error) as error:
        return f"converted; not run: {error}"
    env_name = f"gym:zoo_envs:Zoo-v0?name={source.stem}&time_feature={time_feature}&trace={directory}/trace.npz"
    visor_return = run_visor(directory / "policy", env_name, args)
    trace, predict = np.load(directory / "trace.npz"), load_peer(source, env)
    errors = np.abs(trace["actions"] - predict(trace["observations"]))
    action_error = f"{errors.max():.1e}" if errors.dtype.kind == "f" else f"{np.count_nonzero(errors)} differ"
    seeds = trace["seeds"].tolist()
    with env:
        returns = run_peer(predict, env, seeds)
    peer_return = returns.mean()

    def format_percentage(value: float, sign: str = "+") -> str:
        return f"{value / abs(peer_return):{sign}.2%}"

    control = ""
    if abs(visor_return - peer_return) > 0.01 * abs(peer_return) and errors.dtype.kind == "f":
        with make_env(source.stem, time_feature) as env:
            perturbed = run_peer(lambda x: np.nextafter(predict(x), np.float32(0)), env, seeds)
        control = format_percentage(perturbed.mean() - peer_return)
    cells = [len(errors), action_error, f"{peer_return:.2f}", f"{visor_return:.2f}"]
    cells += [format_percentage(visor_return - peer_return), control]
    cells.append(format_percentage(returns.std() / len(seeds) ** 0.5, sign=""))
    return " | ".join(map(str, cells))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help="has ALGORITHM/ENV_1/ENV.zip")
    parser.add_argument("agents", nargs="*", metavar="ALGORITHM/ENV", help="default: all")
    parser.add_argument("--episodes", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--visor", type=Path, default=ROOT / "build/bin/visor")
    args = parser.parse_intermixed_args()
    sources = {
        f"{algorithm}/{path.stem}": path
        for algorithm in ("ppo", "a2c", "dqn")
        for path in sorted(args.directory.glob(f"{algorithm}/*/*.zip"))
        if path.parent.name.startswith(f"{path.stem}_")
    }
    if not sources or not sources.keys() >= set(args.agents):
        parser.error(f"the agents in {args.directory} are {list(sources)}")
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    # PyBullet prints to standard output.
    table = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    print("| Agent | Steps | Action error | SB3 | visor | Difference | Control | SB3's standard error |", file=table)
    print("|---" * 8 + "|", file=table)
    failure_count = 0
    for name in args.agents or sources:
        with tempfile.TemporaryDirectory() as directory:
            try:
                cells = compare_agent(sources[name], Path(directory), args)
            except ValueError as error:
                cells = f"FAILED: {error}"
                failure_count += 1
        print(f"| {name} | {cells} |", file=table)
    sys.exit(failure_count > 0)


if __name__ == "__main__":
    main()
