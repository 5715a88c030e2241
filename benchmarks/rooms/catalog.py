"""Three rooms for tuning goggles, three that are held out, and a control per renderer with the office's own look."""

from dataclasses import replace

from rooms import furniture
from rooms.material import Material
from rooms.room import Room

STEEL = Material(colour=(150, 152, 156))
DARK_STEEL = Material(colour=(55, 55, 58))
DARK_WOOD = Material("wood_1", (125, 110, 105), 0.5)
OAK, PINE = Material("wood_1"), Material("wood_2")
LAMINATE = Material("drywall_1")

# The colours of include/visor/sim/office_look.hpp.
CONTROL = Room(
    renderer="miniworld",
    split="control",
    ceiling=Material(colour=(240, 240, 240)),
    wall=Material(colour=(205, 205, 190)),
    floor=Material(colour=(120, 125, 130)),
    furniture={
        "chair": furniture.make_plain_chair(Material(colour=(215, 30, 30))),
        "desk": furniture.make_panel_desk(Material(colour=(150, 110, 60))),
        "cabinet": furniture.make_cabinet(Material(colour=(70, 100, 150))),
        "crate": furniture.make_crate(Material(colour=(70, 100, 150))),
    },
)

ROOMS = {
    "Studio": Room(
        renderer="miniworld",
        split="tuning",
        ceiling=Material("ceiling_tiles_1", tile_size=2.4),
        wall=Material("stucco_1", tile_size=2),
        floor=Material("wood_2", (235, 225, 220), 1.5),
        furniture={
            "chair": "office_chair",
            "desk": furniture.make_panel_desk(OAK),
            "cabinet": furniture.make_cabinet(Material("door_steel_grey", (215, 240, 255), None)),
            "crate": furniture.make_crate(Material("door_garage_red", tile_size=None)),
        },
    ),
    "Library": Room(
        renderer="mujoco",
        split="tuning",
        ceiling=Material("ceiling_tile_noborder_1"),
        wall=Material("cardboard_3", tile_size=2.5),
        floor=Material("marble_1", tile_size=1.5),
        furniture={
            "chair": furniture.make_wooden_chair(DARK_WOOD),
            "desk": furniture.make_panel_desk(PINE),
            "cabinet": furniture.make_cabinet(Material("door_steel_red", tile_size=None)),
            "crate": furniture.make_crate(Material("door_garage_white", (70, 130, 230), None)),
        },
        pictures=("portraits/adelaide_hanscom1", "portraits/aman_theodor1", "portraits/alexandre_cabanel1"),
    ),
    "Loft": Room(
        renderer="miniworld",
        split="tuning",
        ceiling=Material("concrete_tiles_1", tile_size=2),
        wall=Material("brick_wall_1", tile_size=2),
        floor=Material("concrete_2", (215, 215, 215), 2),
        furniture={
            "chair": furniture.make_armchair(Material("cardboard_3", (255, 245, 225), 0.5), DARK_WOOD),
            "desk": furniture.make_four_legged_desk(OAK, DARK_STEEL),
            "cabinet": furniture.make_cabinet(Material("door_garage_white", tile_size=None)),
            "crate": furniture.make_crate(Material("door_garage_white", (70, 190, 90), None)),
        },
    ),
    "Boardroom": Room(
        renderer="mujoco",
        split="held_out",
        ceiling=Material("ceiling_tiles_1", tile_size=2.4),
        wall=Material("concrete_tiles_1", tile_size=2.5),
        floor=Material("asphalt_1", (215, 235, 255)),
        furniture={
            "chair": furniture.make_cantilever_chair(Material("asphalt_1", (85, 85, 88), 0.5), STEEL),
            "desk": furniture.make_four_legged_desk(PINE, STEEL),
            "cabinet": furniture.make_cabinet(Material("door_garage_white", (250, 205, 60), None)),
            "crate": furniture.make_crate(Material("cardboard_1")),
        },
    ),
    "Canteen": Room(
        renderer="miniworld",
        split="held_out",
        ceiling=Material("ceiling_tile_noborder_1"),
        wall=Material("drywall_1", (215, 240, 215), 2),
        floor=Material("floor_tiles_white", (235, 228, 215), 1.6),
        furniture={
            "chair": furniture.make_stacking_chair(Material("concrete_2", (200, 200, 205), 0.5), DARK_STEEL),
            "desk": furniture.make_four_legged_desk(OAK, OAK),
            "cabinet": furniture.make_cabinet(Material("door_garage_red", tile_size=None)),
            "crate": furniture.make_crate(Material("cardboard_2")),
        },
        pictures=("portraits/alessandro_allori2", "portraits/antonio_herrera_toro1"),
    ),
    "Parlour": Room(
        renderer="mujoco",
        split="held_out",
        ceiling=Material("stucco_1", tile_size=2),
        wall=Material("cardboard_4", (245, 250, 255)),
        floor=Material("wood_1", tile_size=1.5),
        furniture={
            "chair": furniture.make_high_back_chair(Material("asphalt_1", (205, 170, 145), 0.5), DARK_WOOD),
            "desk": furniture.make_panel_desk(LAMINATE),
            "cabinet": furniture.make_cabinet(Material("door_garage_white", (70, 175, 170), None)),
            "crate": furniture.make_crate(Material("door_garage_white", (245, 130, 40), None)),
        },
        pictures=("portraits/alexei_harlamov1", "portraits/antonello_messina1", "portraits/alice_pike_barney1"),
    ),
    "MiniWorldControl": CONTROL,
    "MuJoCoControl": replace(CONTROL, renderer="mujoco"),
}
