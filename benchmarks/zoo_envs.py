"""The environments of RL Baselines3 Zoo's agents, in their present versions: gym:zoo_envs:Zoo-v0?name=ENV."""

import importlib
from typing import Any

import gymnasium
import numpy as np

# MuJoCo's version 4 has the observations and rewards of version 3.
RENAMED = {
    "LunarLander-v2": "LunarLander-v3",
    "LunarLanderContinuous-v2": "LunarLanderContinuous-v3",
    **{f"{name}-v3": f"{name}-v4" for name in ("Ant", "HalfCheetah", "Hopper", "Humanoid", "Swimmer", "Walker2d")},
}


class TimeFeature(gymnasium.ObservationWrapper):
    """Appends the remaining fraction of the time limit, as sb3_contrib's TimeFeatureWrapper does."""

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        space = env.observation_space
        low, high = (np.append(end, value).astype(space.dtype) for end, value in ((space.low, 0), (space.high, 1)))
        self.observation_space = gymnasium.spaces.Box(low, high, dtype=space.dtype)
        self.max_steps = env.spec.max_episode_steps
        self.step_count = 0

    def reset(self, **options: Any) -> Any:
        self.step_count = 0
        return super().reset(**options)

    def step(self, action: Any) -> Any:
        self.step_count += 1
        return super().step(action)

    def observation(self, observation: Any) -> Any:
        return np.append(observation, np.float32(1 - self.step_count / self.max_steps))


class Trace(gymnasium.Wrapper):
    """When closed, saves each episode's seed, and each action with the observation that it answered."""

    def __init__(self, env: Any, path: str) -> None:
        super().__init__(env)
        self.path = path
        self.trace: dict[str, list[Any]] = {"seeds": [], "observations": [], "actions": []}

    def reset(self, **options: Any) -> Any:
        self.trace["seeds"].append(options["seed"])
        self.newest, info = self.env.reset(**options)
        return self.newest, info

    def step(self, action: Any) -> Any:
        self.trace["observations"].append(np.array(self.newest))
        self.trace["actions"].append(action)
        self.newest, *rest = self.env.step(action)
        return self.newest, *rest

    def close(self) -> None:
        np.savez(self.path, **self.trace)
        super().close()


def make_env(name: str, time_feature: bool = False, trace: str | None = None) -> Any:
    if "Bullet" in name:
        importlib.import_module("pybullet_envs_gymnasium")
    options = {"use_contact_forces": True} if name == "Ant-v3" else {}
    env = gymnasium.make(RENAMED.get(name, name), disable_env_checker=True, **options)
    env = TimeFeature(env) if time_feature else env
    return Trace(env, trace) if trace else env


gymnasium.register("Zoo-v0", make_env, disable_env_checker=True)
