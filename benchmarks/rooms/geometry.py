"""Triangle meshes that both renderers draw."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from rooms.material import Material

Vector = tuple[float, float, float]
# Per material, the vertices [3 * triangle_count, 8] of anticlockwise triangles: position, normal, texture coordinate.
Mesh = dict[Material, NDArray[np.float64]]

# Each face of a box as (right, up) seen from outside, and its face_shade in include/visor/sim/office_render.hpp.
BOX_FACES = (
    ((1, 0, 0), (0, 1, 0), 1.0),
    ((-1, 0, 0), (0, 1, 0), 0.85),
    ((0, 1, 0), (0, 0, 1), 0.9),
    ((0, -1, 0), (0, 0, 1), 0.9),
    ((1, 0, 0), (0, 0, 1), 0.75),
    ((-1, 0, 0), (0, 0, 1), 0.75),
)
QUAD_CORNERS = np.array([(0, 0), (1, 0), (1, 1), (0, 0), (1, 1), (0, 1)])


@dataclass(frozen=True)
class Box:
    material: Material
    centre: Vector
    size: Vector
    recline: float = 0  # degrees about y; positive moves the top towards -x


@dataclass(frozen=True)
class Quad:
    material: Material
    centre: NDArray[np.float64]
    right: NDArray[np.float64]  # a whole edge; the normal is right x up
    up: NDArray[np.float64]
    flat_shade: float
    subdivisions: int = 1  # per edge, since both renderers light vertices, not pixels


def list_faces(box: Box) -> list[Quad]:
    """In the order of BOX_FACES: top, bottom, and the four sides."""
    cosine, sine = math.cos(math.radians(box.recline)), math.sin(math.radians(box.recline))
    transform = np.array([[cosine, 0, -sine], [0, 1, 0], [sine, 0, cosine]]) * box.size
    return [
        Quad(box.material, box.centre + transform @ np.cross(right, up) / 2, transform @ right, transform @ up, shade)
        for right, up, shade in BOX_FACES
    ]


def triangulate_quad(quad: Quad) -> NDArray[np.float64]:
    count = quad.subdivisions
    coordinates = np.concatenate([QUAD_CORNERS + cell for cell in np.ndindex(count, count)]) / count
    edges = np.stack([quad.right, quad.up])
    positions = quad.centre + (coordinates - 0.5) @ edges
    normal = np.cross(quad.right, quad.up)
    if quad.material.tile_size is not None:
        coordinates *= np.linalg.norm(edges, axis=1) / quad.material.tile_size
    return np.hstack([positions, np.broadcast_to(normal / np.linalg.norm(normal), positions.shape), coordinates])


def build_mesh(quads: list[Quad], is_lit: bool) -> Mesh:
    """An unlit mesh has the office's flat shading in its colours."""
    groups = defaultdict(list)
    for quad in quads:
        shade = 1 if is_lit else quad.flat_shade
        material = replace(quad.material, colour=tuple(shade * level for level in quad.material.colour))
        groups[material].append(triangulate_quad(quad))
    return {material: np.concatenate(vertices) for material, vertices in groups.items()}
