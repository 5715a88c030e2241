"""An environment of random observations that saves what it showed and the actions that it got."""

import gymnasium
import numpy as np
from gymnasium import spaces

EPISODE_LENGTH = 100
OBSERVATION_SPACES = {
    "values": spaces.Box(-3, 3, (5,)),
    "offset": spaces.Box(np.float32([100, -1e-3, -50]), np.float32([104, 1e-3, 0])),
    "unbounded": spaces.Box(-np.inf, np.inf, (3,)),
    "table": spaces.Box(-3, 3, (2, 3), np.float64),
    "index": spaces.Discrete(9),
    "grey": spaces.Box(0, 255, (44, 52, 1), np.uint8),
    "rgb": spaces.Box(0, 255, (48, 40, 3), np.uint8),
    "rgb_first": spaces.Box(0, 255, (3, 48, 40), np.uint8),
}
ACTION_SPACES = {
    "choice": spaces.Discrete(4),
    "choices": spaces.MultiDiscrete([2, 3]),
    "buttons": spaces.MultiBinary(3),
    "box": spaces.Box(np.float32([-0.02, 0, -np.radians(1)]), np.float32([0.26, 0.01, np.radians(1)])),
    "float64_box": spaces.Box(-0.1, 0.1, (2,), np.float64),
    "wide_box": spaces.Box(0, 1e9, (2,)),
}


class Logged(gymnasium.Env):
    def __init__(self, observations="values", actions="choice", log=None):
        self.observation_space, self.action_space = OBSERVATION_SPACES[observations], ACTION_SPACES[actions]
        self.offset = 1000 if observations == "unbounded" else 0
        self.log, self.observations, self.actions = log, [], []

    def observe(self):
        self.newest = self.observation_space.sample() + self.offset
        if self.newest.ndim == 3:
            self.newest //= self.np_random.integers(1, 9, (len(self.newest), 1, 1), dtype=np.uint8)
        return self.newest

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(1 << 31)))
        return self.observe(), {}

    def step(self, action):
        self.observations.append(self.newest)
        self.actions.append(action)
        is_last = len(self.actions) % EPISODE_LENGTH == 0
        if is_last and self.log:
            np.savez(self.log, observations=self.observations, actions=self.actions)
        reward = float(np.sum(action) == self.newest.ravel()[:4].argmax())
        return self.observe(), reward, is_last, False, {}


gymnasium.register("Logged-v0", Logged)
