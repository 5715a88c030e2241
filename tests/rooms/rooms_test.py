import itertools
import math
from dataclasses import astuple

import gymnasium
import numpy as np
import pytest
from rooms.catalog import ROOMS
from rooms.task import COLLISION_RADII, Episode, Furniture, Pose, sample_episode

AHEAD, LEFT, RIGHT = range(3)
ORIGIN = Pose(0, 0, 0)


@pytest.mark.parametrize(
    ("action", "expected"),
    [(AHEAD, (0.25, 0, 0)), (LEFT, (0.075175, 0.027362, 0.349066)), (RIGHT, (0.075175, -0.027362, -0.349066))],
)
def test_the_robot_turns_and_then_advances(action, expected):
    episode = Episode([], ORIGIN)
    assert episode.step(action) == (-0.005, False, False)
    assert astuple(episode.robot) == pytest.approx(expected, abs=1e-6)


def test_the_robot_slides_along_a_wall():
    episode = Episode([], Pose(3.3, 0, math.pi / 4))
    assert episode.step(AHEAD) == (-0.05, False, False)
    assert (episode.robot.x, episode.robot.y) == pytest.approx((3.35, 0.176777), abs=1e-6)


def test_the_robot_slides_around_a_desk():
    episode = Episode([Furniture("desk", Pose(0.81, 0.42, 0))], ORIGIN)
    assert episode.step(AHEAD) == (-0.05, False, False)
    # The offset from the desk, (-0.56, -0.42), grows from length 0.7 to 0.62 + 0.15.
    assert (episode.robot.x, episode.robot.y) == pytest.approx((0.194, -0.042))


@pytest.mark.parametrize(
    ("kind", "x", "y", "arrived"),
    [
        ("chair", 0.94, 0, True),
        ("chair", 0.96, 0, False),
        ("chair", 0.75, 0.28, True),  # 29.2 degrees
        ("chair", 0.75, 0.3, False),  # 31.0 degrees
        ("crate", 0.94, 0, False),
    ],
)
def test_success_needs_a_chair_within_70_cm_and_30_degrees(kind, x, y, arrived):
    episode = Episode([Furniture(kind, Pose(x, y, 0))], ORIGIN)
    assert episode.step(AHEAD) == (1 if arrived else -0.005, arrived, False)


def test_an_episode_is_truncated_at_step_80():
    episode = Episode([], ORIGIN)
    assert [episode.step(LEFT)[2] for _ in range(80)] == [False] * 79 + [True]


@pytest.mark.parametrize("seed", range(5))
def test_furniture_is_at_least_50_cm_apart(seed):
    for first, second in itertools.combinations(sample_episode(np.random.default_rng(seed)).furniture, 2):
        distance = math.hypot(first.pose.x - second.pose.x, first.pose.y - second.pose.y)
        assert distance > COLLISION_RADII[first.kind] + COLLISION_RADII[second.kind] + 0.5


@pytest.mark.parametrize("split", ["tuning", "held_out", "control"])
def test_each_split_has_both_renderers(split):
    assert {room.renderer for room in ROOMS.values() if room.split == split} == {"miniworld", "mujoco"}


@pytest.mark.parametrize("name", ROOMS)
def test_a_seed_determines_the_frame(name):
    with gymnasium.make(f"rooms:{name}-v0", render_mode="rgb_array") as env:
        first, other, repeated = (env.reset(seed=seed)[0] for seed in (0, 1, 0))
        view = env.render()
        assert env.step(LEFT)[4] == {"is_success": False}
    assert (first.shape, first.dtype) == ((60, 80, 3), np.uint8)
    assert np.array_equal(first, repeated)
    assert not np.array_equal(first, other)
    assert np.abs(view.reshape(60, 6, 80, 6, 3).mean(axis=(1, 3)) - first).mean() < 5


@pytest.mark.parametrize("name", ["MiniWorldControl", "MuJoCoControl"])
def test_a_chair_on_the_left_projects_as_in_the_office(name):
    with gymnasium.make(f"rooms:{name}-v0") as env:
        camera = env.unwrapped.camera
        camera.set_furniture([Furniture("chair", Pose(2, 1, 0))] + [Furniture("crate", Pose(-2, 0, 0))] * 5)
        frame = camera.render_frame(ORIGIN).astype(int)
    rows, columns = np.nonzero(frame[..., 0] - frame[..., 1] > 60)
    # With f = 40 / tan(40 degrees): columns 40 - f (1.24 / 1.75, 0.76 / 2.24), rows 30 - f (0.45 / 1.75, -0.55 / 1.76).
    bounds = columns.min(), columns.max() + 1, rows.min(), rows.max() + 1
    assert bounds == pytest.approx((6.2, 23.8, 17.7, 44.9), abs=1)
