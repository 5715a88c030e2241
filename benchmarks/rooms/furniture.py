"""Furniture made of boxes. A piece faces +x, and the arguments here are centimetres, as in furniture.hpp."""

from rooms.geometry import Box
from rooms.material import Material

# (x, y, length along x, width along y, bottom, top), optionally followed by the recline in degrees.
Extent = tuple[float, ...]


def make_boxes(material: Material, *extents: Extent) -> list[Box]:
    """An extent with y != 0 gives a mirrored pair."""
    return [
        Box(
            material,
            (x / 100, side / 100, (bottom + top) / 200),
            (length / 100, width / 100, (top - bottom) / 100),
            *recline,
        )
        for x, y, length, width, bottom, top, *recline in extents
        for side in ((y, -y) if y else (0,))
    ]


def make_plain_chair(material: Material) -> list[Box]:
    legs = (20, 20, 8, 8, 0, 38), (-20, 20, 8, 8, 0, 38)
    return make_boxes(material, (0, 0, 48, 48, 38, 50), (-20, 0, 10, 48, 50, 100), *legs)


def make_wooden_chair(wood: Material) -> list[Box]:
    legs = (19, 20, 5, 5, 0, 43), (-20, 20, 5, 5, 0, 46), (0, 20, 36, 3, 18, 22)
    back = (-23, 20, 5, 5, 45, 100, 6), (-25, 0, 3, 36, 86, 99, 6), (-23, 0, 3, 36, 66, 78, 6)
    return make_boxes(wood, (1, 0, 46, 47, 43, 48), (0, 0, 40, 41, 37, 43), *legs, *back)


def make_cantilever_chair(fabric: Material, frame: Material) -> list[Box]:
    base = (0, 24, 50, 3, 0, 3), (-24, 0, 3, 45, 0, 3), (23, 24, 3, 3, 3, 66), (0, 24, 48, 4, 65, 68)
    return make_boxes(fabric, (1, 0, 47, 46, 42, 50), (-23, 0, 6, 46, 54, 98, 8)) + make_boxes(frame, *base)


def make_armchair(fabric: Material, frame: Material) -> list[Box]:
    body = (2, 0, 50, 44, 24, 46), (-20, 0, 13, 50, 30, 97, 8), (1, 25, 48, 9, 24, 64)
    return make_boxes(fabric, *body) + make_boxes(frame, (20, 23, 5, 5, 0, 24), (-19, 23, 5, 5, 0, 24))


def make_stacking_chair(shell: Material, frame: Material) -> list[Box]:
    legs = (20, 22, 3, 3, 0, 43, 6), (-21, 22, 3, 3, 0, 43, -8), (-21, 20, 3, 3, 43, 80, 8)
    return make_boxes(shell, (1, 0, 46, 47, 42, 48), (-22, 0, 5, 47, 60, 95, 8)) + make_boxes(frame, *legs)


def make_high_back_chair(fabric: Material, frame: Material) -> list[Box]:
    legs = (19, 19, 5, 5, 0, 38), (-19, 19, 5, 5, 0, 38, -6)
    return make_boxes(fabric, (1, 0, 48, 47, 37, 49), (-22, 0, 8, 46, 40, 104, 6)) + make_boxes(frame, *legs)


def make_panel_desk(material: Material) -> list[Box]:
    return make_boxes(material, (0, 0, 60, 110, 66, 74), (0, 51, 56, 8, 0, 66))


def make_four_legged_desk(top: Material, frame: Material) -> list[Box]:
    legs = (25, 50, 5, 5, 0, 64), (-25, 50, 5, 5, 0, 64)
    return make_boxes(top, (0, 0, 60, 110, 70, 74), (0, 0, 55, 105, 63, 70)) + make_boxes(frame, *legs)


def make_cabinet(material: Material) -> list[Box]:
    return make_boxes(material, (0, 0, 45, 70, 0, 130))


def make_crate(material: Material) -> list[Box]:
    return make_boxes(material, (0, 0, 45, 45, 0, 34))
