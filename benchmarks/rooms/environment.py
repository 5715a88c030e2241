"""The Gymnasium environment, which joins the task to a room's renderer."""

import os
from typing import Any, Protocol

import gymnasium
import numpy as np
from numpy.typing import NDArray

from rooms.catalog import ROOMS
from rooms.room import Room
from rooms.task import MOVES, Furniture, Pose, sample_episode

WIDTH, HEIGHT = 80, 60
VIEW_WIDTH, VIEW_HEIGHT = 480, 360


class Renderer(Protocol):
    def set_furniture(self, furniture: list[Furniture]) -> None: ...
    def render_frame(self, robot: Pose) -> NDArray[np.uint8]: ...
    def close(self) -> None: ...


def create_renderer(room: Room, width: int, height: int) -> Renderer:
    """Imports only the room's own renderer."""
    os.environ.setdefault("LP_NUM_THREADS", "1")  # a frame is too small for more of llvmpipe's threads
    if room.renderer == "miniworld":
        from rooms.miniworld_renderer import MiniWorldRenderer

        return MiniWorldRenderer(room, width, height)
    from rooms.mujoco_renderer import MuJoCoRenderer

    return MuJoCoRenderer(room, width, height)


class RoomEnv(gymnasium.Env):
    """A seed decides the furniture and the start, whatever the room."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 1}  # noqa: RUF012
    dt = 1.0  # seconds per step

    def __init__(self, name: str, render_mode: str | None = None) -> None:
        self.observation_space = gymnasium.spaces.Box(0, 255, (HEIGHT, WIDTH, 3), np.uint8)
        self.action_space = gymnasium.spaces.Discrete(len(MOVES))
        self.render_mode = render_mode
        self.camera = create_renderer(ROOMS[name], WIDTH, HEIGHT)
        self.viewer = create_renderer(ROOMS[name], VIEW_WIDTH, VIEW_HEIGHT) if render_mode else None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[np.uint8], dict[str, bool]]:
        super().reset(seed=seed)
        self.episode = sample_episode(self.np_random)
        self.camera.set_furniture(self.episode.furniture)
        return self.camera.render_frame(self.episode.robot), {}

    def step(self, action: int) -> tuple[NDArray[np.uint8], float, bool, bool, dict[str, bool]]:
        reward, arrived, truncated = self.episode.step(action)
        return self.camera.render_frame(self.episode.robot), reward, arrived, truncated, {"is_success": arrived}

    def render(self) -> NDArray[np.uint8]:
        if self.viewer is None:
            raise ValueError("render() needs render_mode='rgb_array'")
        self.viewer.set_furniture(self.episode.furniture)
        return self.viewer.render_frame(self.episode.robot)

    def close(self) -> None:
        self.camera.close()
        if self.viewer is not None:
            self.viewer.close()
