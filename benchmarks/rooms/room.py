"""The description of a room's look, and the meshes that follow from it."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from rooms.geometry import Box, Mesh, Quad, build_mesh, list_faces
from rooms.material import Material
from rooms.task import HALF_SIDE, ROOM_HEIGHT

PICTURE_SIZE, PICTURE_CENTRE_HEIGHT, PICTURE_WALL_DISTANCE = 0.75, 1.5, 0.03


@dataclass(frozen=True)
class Room:
    renderer: Literal["miniworld", "mujoco"]
    split: Literal["tuning", "held_out", "control"]
    ceiling: Material
    wall: Material
    floor: Material
    # By kind. A string names one of MiniWorld's meshes, which only that renderer loads.
    furniture: dict[str, list[Box] | str]
    pictures: tuple[str, ...] = ()  # textures, at most one per wall

    @property
    def is_lit(self) -> bool:
        return self.split != "control"


def build_interior_mesh(room: Room) -> Mesh:
    """The ceiling, floor, walls and pictures."""
    bounds = Box(room.wall, (0, 0, ROOM_HEIGHT / 2), (2 * HALF_SIDE, 2 * HALF_SIDE, ROOM_HEIGHT))
    subdivisions = 4 if room.renderer == "mujoco" and room.is_lit else 1  # only MuJoCo's lights are positional
    top, bottom, *walls = (replace(face, right=-face.right, subdivisions=subdivisions) for face in list_faces(bounds))
    quads = [
        replace(top, material=room.ceiling, flat_shade=bottom.flat_shade),
        replace(bottom, material=room.floor, flat_shade=top.flat_shade),
        *walls,
    ]
    up = np.array([0.0, 0.0, 1.0])
    for index, texture in enumerate(room.pictures):
        wall = walls[index]
        right = wall.right / np.linalg.norm(wall.right)
        centre = wall.centre + (PICTURE_CENTRE_HEIGHT - ROOM_HEIGHT / 2) * up + (index - 1.5) * right
        centre += PICTURE_WALL_DISTANCE * np.cross(right, up)
        material = Material(texture, tile_size=None)
        quads.append(Quad(material, centre, PICTURE_SIZE * right, PICTURE_SIZE * up, wall.flat_shade))
    return build_mesh(quads, room.is_lit)


def build_furniture_mesh(boxes: list[Box], is_lit: bool) -> Mesh:
    return build_mesh([face for box in boxes for face in list_faces(box)], is_lit)
