"""The layout, motion and scoring of include/visor/sim/office_task.hpp, in metres and radians, with z up."""

import math
from dataclasses import dataclass

import numpy as np

HALF_SIDE, ROOM_HEIGHT = 3.5, 2.5
ROBOT_RADIUS, EYE_HEIGHT, HORIZONTAL_FOV = 0.15, 0.55, math.radians(80)
GOAL_DISTANCE, GOAL_ANGLE = 0.7, math.radians(30)
CLEARANCE, START_CHAIR_DISTANCE = 0.5, 2.0
MAX_STEPS = 80
# (distance, anticlockwise turn) of the actions ahead, left and right.
MOVES = ((0.25, 0.0), (0.08, math.radians(20)), (0.08, math.radians(-20)))
FURNITURE_KINDS = ("chair", "chair", "desk", "desk", "cabinet", "crate")
COLLISION_RADII = {"chair": 0.32, "desk": 0.62, "cabinet": 0.42, "crate": 0.32}


@dataclass(frozen=True)
class Pose:
    x: float
    y: float
    heading: float  # anticlockwise from +x


@dataclass(frozen=True)
class Furniture:
    kind: str
    pose: Pose


def compute_vertical_fov(width: int, height: int) -> float:
    """In degrees, for square pixels."""
    return math.degrees(2 * math.atan(math.tan(HORIZONTAL_FOV / 2) * height / width))


def sample_free_pose(
    rng: np.random.Generator, furniture: list[Furniture], radius: float, chair_distance: float = 0
) -> Pose:
    """Rejection sampling. chair_distance shrinks by 0.1% per rejection, since a layout may not allow it."""
    limit = HALF_SIDE - radius - CLEARANCE
    while True:
        x, y = rng.uniform(-limit, limit), rng.uniform(-limit, limit)
        if all(
            math.hypot(piece.pose.x - x, piece.pose.y - y)
            > max(COLLISION_RADII[piece.kind] + radius + CLEARANCE, chair_distance if piece.kind == "chair" else 0)
            for piece in furniture
        ):
            return Pose(x, y, rng.uniform(0, math.tau))
        chair_distance *= 0.999


def is_at_chair(robot: Pose, chair: Pose) -> bool:
    x, y = chair.x - robot.x, chair.y - robot.y
    distance, depth = math.hypot(x, y), x * math.cos(robot.heading) + y * math.sin(robot.heading)
    return distance < GOAL_DISTANCE and depth > math.cos(GOAL_ANGLE) * distance


def resolve_collisions(robot: Pose, furniture: list[Furniture]) -> Pose:
    """Projects the robot out of each collision circle and then into the room, so that it slides."""
    x, y = robot.x, robot.y
    for piece in furniture:
        offset_x, offset_y = x - piece.pose.x, y - piece.pose.y
        distance, minimum = math.hypot(offset_x, offset_y), COLLISION_RADII[piece.kind] + ROBOT_RADIUS
        if distance < minimum:
            x, y = piece.pose.x + offset_x * minimum / distance, piece.pose.y + offset_y * minimum / distance
    limit = HALF_SIDE - ROBOT_RADIUS
    return Pose(min(max(x, -limit), limit), min(max(y, -limit), limit), robot.heading)


@dataclass
class Episode:
    furniture: list[Furniture]
    robot: Pose
    step_count: int = 0

    def step(self, action: int) -> tuple[float, bool, bool]:
        """Returns (reward, arrived, truncated). Arrival is tested before collisions are resolved."""
        if not 0 <= action < len(MOVES):
            raise ValueError(f"action must be 0 to {len(MOVES) - 1}, got {action}")
        distance, turn = MOVES[action]
        heading = self.robot.heading + turn
        moved = Pose(self.robot.x + distance * math.cos(heading), self.robot.y + distance * math.sin(heading), heading)
        arrived = any(piece.kind == "chair" and is_at_chair(moved, piece.pose) for piece in self.furniture)
        self.robot = resolve_collisions(moved, self.furniture)
        self.step_count += 1
        reward = 1.0 if arrived else -0.05 if self.robot != moved else -0.005
        return reward, arrived, not arrived and self.step_count >= MAX_STEPS


def sample_episode(rng: np.random.Generator) -> Episode:
    """The office's distribution. The generators differ, so a seed gives another layout than in the office."""
    furniture: list[Furniture] = []
    for kind in FURNITURE_KINDS:
        furniture.append(Furniture(kind, sample_free_pose(rng, furniture, COLLISION_RADII[kind])))
    return Episode(furniture, sample_free_pose(rng, furniture, ROBOT_RADIUS, START_CHAIR_DISTANCE))
