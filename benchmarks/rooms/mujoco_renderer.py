"""Renders a room with MuJoCo. Each piece of furniture is a mocap body, so a reset changes only poses."""

import math
import os

import numpy as np
from numpy.typing import NDArray

from rooms.geometry import Mesh
from rooms.material import load_texture
from rooms.room import Room, build_furniture_mesh, build_interior_mesh
from rooms.task import EYE_HEIGHT, FURNITURE_KINDS, Furniture, Pose, compute_vertical_fov

os.environ.setdefault("MUJOCO_GL", "egl")  # read at import; the default, GLFW, needs a display
import mujoco

LAMP_POSITIONS = ((-1.6, -1.2, 2.3), (1.6, 1.2, 2.3))


def add_mesh(spec: mujoco.MjSpec, body: mujoco.MjsBody, mesh: Mesh) -> None:
    for material, vertices in mesh.items():
        name = f"surface{len(spec.meshes)}"
        rgba = [*(level / 255 for level in material.colour), 1]
        surface = spec.add_material(name=name, rgba=rgba, specular=0.1)
        if material.texture:
            if spec.texture(material.texture) is None:
                image = load_texture(material.texture)
                texture = spec.add_texture(name=material.texture, type=mujoco.mjtTexture.mjTEXTURE_2D, nchannel=3)
                texture.width, texture.height = image.size
                texture.data = image.tobytes()
            surface.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = material.texture
        spec.add_mesh(
            name=name,
            uservert=vertices[:, :3].ravel(),
            usernormal=vertices[:, 3:6].ravel(),
            usertexcoord=(vertices[:, 6:] * (1, -1) + (0, 1)).ravel(),  # MuJoCo's v points down
            userface=range(len(vertices)),
            inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL,  # a wall has no volume
        )
        body.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=name, material=name, contype=0, conaffinity=0)


def add_lights(spec: mujoco.MjSpec, is_lit: bool) -> None:
    headlight = spec.visual.headlight
    headlight.ambient, headlight.diffuse, headlight.specular = [0.62 if is_lit else 1] * 3, [0] * 3, [0] * 3
    for position in LAMP_POSITIONS if is_lit else ():
        # OpenGL's cutoff of 180 degrees makes a spot light omnidirectional.
        spec.worldbody.add_light(
            pos=position, cutoff=180, exponent=0, diffuse=(0.42, 0.4, 0.36), attenuation=(1, 0, 0.02), castshadow=False
        )


def build_model(room: Room, width: int, height: int) -> mujoco.MjModel:
    """The mocap bodies are FURNITURE_KINDS, then the robot."""
    spec = mujoco.MjSpec()
    spec.visual.global_.offwidth, spec.visual.global_.offheight = width, height
    spec.visual.quality.offsamples, spec.visual.quality.shadowsize = 4, 0
    spec.stat.extent, spec.visual.map.znear, spec.visual.map.zfar = 1, 0.04, 20
    add_lights(spec, room.is_lit)
    add_mesh(spec, spec.worldbody, build_interior_mesh(room))
    for kind in FURNITURE_KINDS:
        shape = room.furniture[kind]
        if isinstance(shape, str):
            raise ValueError(f"the {kind} '{shape}' is a MiniWorld mesh; MuJoCo rooms need a list of boxes")
        add_mesh(spec, spec.worldbody.add_body(mocap=True), build_furniture_mesh(shape, room.is_lit))
    # The camera looks along +x, with -y to the right and +z up.
    spec.worldbody.add_body(mocap=True).add_camera(
        pos=(0, 0, EYE_HEIGHT), quat=(0.5, 0.5, -0.5, -0.5), fovy=compute_vertical_fov(width, height)
    )
    return spec.compile()


class MuJoCoRenderer:
    def __init__(self, room: Room, width: int, height: int) -> None:
        self.model = build_model(room, width, height)
        self.data = mujoco.MjData(self.model)
        self.renderer = mujoco.Renderer(self.model, height, width, max_geom=self.model.ngeom)

    def set_pose(self, mocap_index: int, pose: Pose) -> None:
        self.data.mocap_pos[mocap_index] = pose.x, pose.y, 0
        self.data.mocap_quat[mocap_index] = math.cos(pose.heading / 2), 0, 0, math.sin(pose.heading / 2)

    def set_furniture(self, furniture: list[Furniture]) -> None:
        for index, piece in enumerate(furniture):
            self.set_pose(index, piece.pose)

    def render_frame(self, robot: Pose) -> NDArray[np.uint8]:
        self.set_pose(len(FURNITURE_KINDS), robot)
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_camlight(self.model, self.data)
        self.renderer.update_scene(self.data, camera=0)
        return self.renderer.render()

    def close(self) -> None:
        self.renderer.close()
