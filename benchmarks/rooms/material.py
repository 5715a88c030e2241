"""Surface materials. The photographs are read from the installed miniworld package."""

import importlib.util
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

TEXTURE_SIZE = 256


@dataclass(frozen=True)
class Material:
    texture: str | None = None  # relative to miniworld/textures, without .png
    colour: tuple[float, ...] = (255, 255, 255)  # RGB, multiplies the texture
    tile_size: float | None = 1.0  # metres per repetition; None stretches the texture over each face


def load_texture(name: str) -> Image.Image:
    # find_spec does not import miniworld, which would open an OpenGL context.
    package = importlib.util.find_spec("miniworld")
    if package is None or package.origin is None:
        raise ModuleNotFoundError(f"the texture '{name}' needs the miniworld package")
    with Image.open(Path(package.origin).parent / "textures" / f"{name}.png") as image:
        return image.convert("RGB").resize((TEXTURE_SIZE, TEXTURE_SIZE), Image.Resampling.BOX)
