"""A Gymnasium environment whose spaces and wrappers a test chooses: gym:probe_env:Probe-v0?case=NAME."""

import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.spaces import Box, Dict, Discrete, Tuple

IMAGE = np.random.default_rng(0).integers(0, 256, (40, 48, 3), dtype=np.uint8)
VALUES = np.float32([0.25, -0.5])


def make_box(observation, low=0, high=255):
    return Box(low, high, observation.shape, observation.dtype), observation


IMAGE_SPACE, VALUE_SPACE = make_box(IMAGE)[0], make_box(VALUES, -1, 1)[0]
# The observation's space and value.
CASES = {
    "values": (VALUE_SPACE, VALUES),
    "bytes": make_box(IMAGE[0, :, 0]),
    "table": make_box(np.ones((5, 4), np.float32), -np.inf, np.inf),
    "rgb": make_box(IMAGE),
    "grey": make_box(IMAGE[..., 0]),
    "channels_first": make_box(IMAGE.transpose(2, 0, 1)),
    "grey_first": make_box(IMAGE[None, ..., 0]),
    "unit_floats": make_box(IMAGE.astype(np.float32) / 255, 0, 1),
    "signed_floats_first": make_box(IMAGE.transpose(2, 0, 1) / 127.5 - 1, -1, 1),
    "integers": make_box(IMAGE.astype(np.int64)),
    "small_floats": make_box(IMAGE[:28, :28, 0].astype(np.float32) / 255, 0, 1),
    "small_floats_first": make_box(IMAGE[None, :15, :15, 0].astype(np.float32) / 255, 0, 1),
    "occupancy": make_box(IMAGE[:, :40, 0] // 128, 0, 1),
    "unit_table": make_box(np.ones((15, 4), np.float32), 0, 1),
    "depth": make_box(IMAGE[..., 0] / 10, 0, np.inf),
    "outside_range": make_box(IMAGE.astype(np.float32), 0, 1),
    "cube": make_box(np.zeros((8, 8, 8), np.uint8)),
    "wrong_shape": (IMAGE_SPACE, IMAGE.transpose(1, 0, 2)),
    "wrong_size": (VALUE_SPACE, VALUES[:1]),
    "one_key": (Dict(camera=IMAGE_SPACE), {"camera": IMAGE}),
    "two_keys": (Dict(screen=IMAGE_SPACE, speed=VALUE_SPACE), {"screen": IMAGE, "speed": VALUES}),
    "value_keys": (Dict(goal=VALUE_SPACE, speed=VALUE_SPACE), {"goal": -VALUES, "speed": VALUES}),
    "nested": (Tuple([Dict(camera=IMAGE_SPACE), VALUE_SPACE]), ({"camera": IMAGE}, VALUES)),
}


class Probe(gymnasium.Env):
    """With a `limit`, actions are a float64 Box, and the reward is 1 for one inside it."""

    def __init__(self, case, limit, attributes):
        self.observation_space, self.observation = CASES[case]
        self.action_space = Box(-limit, limit, (1,), np.float64) if limit else Discrete(2)
        vars(self).update(attributes)

    def reset(self, *, seed=None, options=None):
        return self.observation, {}

    def step(self, action):
        return self.observation, float(self.action_space.contains(action)), False, False, {}


class FrameStack(gymnasium.ObservationWrapper):
    """The name and the attribute of Gymnasium 0.29's wrapper. Repeats one frame."""

    def __init__(self, env: gymnasium.Env, num_stack: int) -> None:
        super().__init__(env)
        self.num_stack = num_stack
        self.observation_space = gymnasium.vector.utils.batch_space(env.observation_space, num_stack)

    def observation(self, observation: np.ndarray) -> np.ndarray:
        return np.stack([observation] * self.num_stack)


def make_legacy_probe(case: str, stack: int = 0) -> gymnasium.Env:
    """Removes FrameStackObservation, which Gymnasium 0.29 lacks."""
    vars(wrappers).pop("FrameStackObservation", None)
    env = Probe(case, None, {})
    return FrameStack(env, stack) if stack else env


def make_probe(case="values", limit=None, stack=0, skip=0, pid_file=None, keyword_file=None, **attributes):
    if keyword_file:
        Path(keyword_file).write_text(repr(attributes))
    if pid_file:  # a simulator that close() does not stop
        simulator = subprocess.Popen(
            [sys.executable, "-c", "import time; time.sleep(60)"], stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL
        )
        Path(pid_file).write_text(str(simulator.pid))
    env = Probe(case, limit, attributes)
    env = wrappers.MaxAndSkipObservation(env, skip) if skip else env
    return wrappers.FrameStackObservation(env, stack, padding_type="zero") if stack else env


gymnasium.register("LegacyProbe-v0", make_legacy_probe, disable_env_checker=True)
gymnasium.register("Probe-v0", make_probe, disable_env_checker=True)
