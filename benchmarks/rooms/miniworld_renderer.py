"""Renders a room with MiniWorld, whose y axis is up: the task's (x, y, z) is its (x, z, -y)."""

import math
import tempfile
from pathlib import Path

import numpy as np
import pyglet
from numpy.typing import NDArray

from rooms.geometry import Mesh
from rooms.material import load_texture
from rooms.room import Room, build_furniture_mesh, build_interior_mesh
from rooms.task import EYE_HEIGHT, FURNITURE_KINDS, HALF_SIDE, Furniture, Pose, compute_vertical_fov

# pyglet reads these when pyglet.gl is imported.
pyglet.options["headless"] = True
pyglet.options["debug_gl"] = False
from miniworld.entity import Entity, MeshEnt  # noqa: E402
from miniworld.miniworld import MiniWorldEnv  # noqa: E402
from miniworld.opengl import Texture  # noqa: E402
from miniworld.params import DEFAULT_PARAMS  # noqa: E402
from pyglet import gl  # noqa: E402

MESH_HEIGHT = 1.0


def upload_texture(name: str) -> pyglet.image.Texture:
    # MiniWorld loads only files, and is slow to convert one that is not RGBA.
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "texture.png"
        load_texture(name).convert("RGBA").save(path, compress_level=0)
        return Texture.load(str(path))


class MeshEntity(Entity):
    """A Mesh in a display list."""

    def __init__(self, mesh: Mesh) -> None:
        super().__init__()
        self.pos, self.dir = np.zeros(3), 0.0
        self.textures = {material: upload_texture(material.texture) for material in mesh if material.texture}
        self.display_list = gl.glGenLists(1)
        gl.glNewList(self.display_list, gl.GL_COMPILE)
        for material, vertices in mesh.items():
            if material.texture:
                gl.glEnable(gl.GL_TEXTURE_2D)
                gl.glBindTexture(gl.GL_TEXTURE_2D, self.textures[material].id)
            else:
                gl.glDisable(gl.GL_TEXTURE_2D)
            gl.glColor3f(*(level / 255 for level in material.colour))
            gl.glBegin(gl.GL_TRIANGLES)
            for x, y, z, normal_x, normal_y, normal_z, u, v in vertices.tolist():
                gl.glNormal3f(normal_x, normal_z, -normal_y)
                gl.glTexCoord2f(u, v)
                gl.glVertex3f(x, z, -y)
            gl.glEnd()
        gl.glEndList()

    def render(self) -> None:
        gl.glPushMatrix()
        gl.glTranslatef(*self.pos)
        gl.glRotatef(math.degrees(self.dir), 0, 1, 0)
        gl.glCallList(self.display_list)
        gl.glPopMatrix()


def set_pose(entity: Entity, pose: Pose) -> None:
    entity.pos = np.array([pose.x, 0, -pose.y])
    entity.dir = pose.heading - math.pi / 2 if isinstance(entity, MeshEnt) else pose.heading  # a MeshEnt faces -z


class MiniWorldRenderer(MiniWorldEnv):
    def __init__(self, room: Room, width: int, height: int) -> None:
        params = DEFAULT_PARAMS.no_random()
        params.set("cam_height", EYE_HEIGHT)
        params.set("cam_fov_y", compute_vertical_fov(width, height))
        if not room.is_lit:
            params.set("light_color", [0.0] * 3)
            params.set("light_ambient", [0.8] * 3)  # OpenGL adds a global 0.2
        super().__init__(obs_width=width, obs_height=height, window_width=1, window_height=1, params=params)
        self.rooms.clear()
        self.furniture_entities = [
            MeshEnt(shape, MESH_HEIGHT, static=False)
            if isinstance(shape, str)
            else MeshEntity(build_furniture_mesh(shape, room.is_lit))
            for shape in (room.furniture[kind] for kind in FURNITURE_KINDS)
        ]
        self.entities = [*self.furniture_entities, MeshEntity(build_interior_mesh(room))]

    def _gen_world(self) -> None:
        # MiniWorld's constructor needs a room. Its rooms cannot be tinted, so the interior mesh replaces this one.
        textures = dict.fromkeys(("wall_tex", "floor_tex", "ceil_tex"), "white")
        self.add_rect_room(-HALF_SIDE, HALF_SIDE, -HALF_SIDE, HALF_SIDE, **textures)
        self.place_agent()

    def set_furniture(self, furniture: list[Furniture]) -> None:
        for entity, piece in zip(self.furniture_entities, furniture, strict=True):
            set_pose(entity, piece.pose)

    def render_frame(self, robot: Pose) -> NDArray[np.uint8]:
        set_pose(self.agent, robot)
        self.shadow_window.switch_to()
        self._render_static()  # the light, in a display list that all MiniWorld instances share
        return self.render_obs()
