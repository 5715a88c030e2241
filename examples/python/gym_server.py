"""Serves a Gymnasium environment over standard input and output; docs/protocol.md has the messages.

usage: gym_server.py ID[?KEYWORD=VALUE&...] [--render]

Gymnasium and NumPy are imported where they are used, so that an ImportError reaches visor as a FAIL message.
"""

import ast
import contextlib
import importlib
import json
import math
import numbers
import os
import signal
import site
import struct
import sys
import sysconfig
import traceback
from collections.abc import Callable
from typing import Any

DISCRETE, BOX, PIXELS = range(3)
# Selects an entry of a Dict observation. No constructor has a keyword with a dot.
OBSERVATION_KEYWORD = "visor.observation"
# The value ranges of an image that is not uint8.
PIXEL_RANGES = ((0, 1), (-1, 1), (0, 255))

Encoder = Callable[[Any], bytes]

# The protocol keeps the real standard streams. The environment and its child processes print to standard error.
requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)


def send(*parts: bytes) -> None:
    replies.write(b"".join(parts))
    replies.flush()


def pack_u32(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}I", *values)


def parse_value(text: str) -> Any:
    """A JSON or Python literal, or else the text itself."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if text.lstrip("+-") in ("inf", "nan"):
        return float(text)
    for parse in (json.loads, ast.literal_eval):
        with contextlib.suppress(ValueError, SyntaxError):
            return parse(text)
    return text


def parse_keywords(query: str) -> dict[str, Any]:
    keywords: dict[str, Any] = {}
    for assignment in query.split("&") if query else []:
        key, separator, value = assignment.partition("=")
        if not key or not separator:
            raise ValueError(f"expected KEYWORD=VALUE, got '{assignment}'")
        if key in keywords:
            raise ValueError(f"the keyword '{key}' is given twice")
        keywords[key] = value if key == OBSERVATION_KEYWORD else parse_value(value)
    return keywords


def list_wrappers(env: Any) -> list[Any]:
    """Outermost first."""
    return [] if env is env.unwrapped else [env, *list_wrappers(env.env)]


def get_step_time(env: Any) -> float:
    """The seconds that one step simulates, or 0 if the environment does not state them."""
    from gymnasium import wrappers
    from gymnasium.envs.classic_control import CartPoleEnv

    repeat_count = 1
    for layer in [*list_wrappers(env), env.unwrapped]:
        # Outside CartPole, `tau` is as often a torque or a time constant.
        name = "tau" if isinstance(layer, CartPoleEnv) else "dt"
        # Before Gymnasium 1.0 a wrapper forwards attributes, which would bypass the frame skips inside it.
        seconds = getattr(layer, name, None) if layer is env.unwrapped or name in dir(layer) else None
        if isinstance(seconds, numbers.Real) and 0 < float(seconds) < math.inf:
            return repeat_count * float(seconds)
        if isinstance(layer, wrappers.AtariPreprocessing):
            repeat_count *= layer.frame_skip
        elif type(layer).__name__ == "RepeatAction":
            repeat_count *= layer.num_repeats
        elif type(layer).__name__ in ("MaxAndSkipObservation", "MaxAndSkipEnv"):
            repeat_count *= layer._skip
    return 0


def get_value_range(space: Any) -> tuple[float, float]:
    return float(space.low.min()), float(space.high.max())


def is_image_like(shape: tuple[int, ...], value_range: tuple[float, float]) -> bool:
    """Tells an image that is not uint8 from a table of features. A small one must be grey or RGB, in a pixel range."""
    *channels, short_side, _ = sorted(shape)
    if value_range in PIXEL_RANGES and short_side >= 8 and channels in ([], [1], [3]):
        return True
    return channels[0] <= 16 <= short_side if channels else short_side >= 32


def get_image_axes(space: Any, stack_size: int) -> str | None:
    """A letter per axis of an image space (frame, height, width, channel), or None for a space of plain values."""
    from gymnasium import spaces

    if not isinstance(space, spaces.Box):
        return None
    is_stack = len(space.shape) == 4 or space.shape[:1] == (stack_size,)
    shape = space.shape[1:] if is_stack else space.shape
    if len(shape) not in (2, 3):
        return None
    if space.dtype != "uint8" and not is_image_like(shape, get_value_range(space)):
        return None
    if len(shape) == 2:
        axes = "hw"
    elif shape[2] in (1, 3) or shape[2] < min(shape[:2]):
        axes = "hwc"
    elif shape[0] in (1, 3) or shape[0] < min(shape[1:]):
        axes = "chw"
    else:
        raise ValueError(f"cannot tell the channel axis of observations with shape {space.shape}")
    return "f" + axes if is_stack else axes


def describe_image(space: Any, axes: str) -> tuple[bytes, Encoder]:
    """Any layout becomes bytes [height, width, frames * channels], oldest frame first."""
    import numpy as np

    sizes = dict(zip(axes, space.shape, strict=True))
    if sizes.get("f") == 3 and sizes.get("c", 1) == 1:
        raise ValueError("a stack of 3 grey frames would be read as RGB; remove the stack, since visor makes its own")
    low, high = get_value_range(space)
    if space.dtype == "uint8":
        low, high = 0, max(high, 1)  # an occupancy grid has high=1
    elif (low, high) not in PIXEL_RANGES:
        raise ValueError(
            f"observations of shape {space.shape} look like images, but their range is {low} to {high}; expected "
            "0 to 1, -1 to 1 or 0 to 255. If they are plain values, apply gymnasium.wrappers.FlattenObservation"
        )
    order = [axes.index(axis) for axis in "hwfc" if axis in axes]

    def encode(observation: Any) -> bytes:
        pixels = np.asarray(observation)
        if pixels.shape != space.shape:
            raise ValueError(f"an observation has shape {pixels.shape}, but its space has {space.shape}")
        if pixels.dtype != np.uint8 or (low, high) != (0, 255):
            levels = np.rint((pixels.astype(np.float64) - low) * (255 / (high - low)))
            if not 0 <= levels.min() <= levels.max() <= 255:
                raise ValueError(f"an image has values {pixels.min()} to {pixels.max()}, outside {low} to {high}")
            pixels = levels.astype(np.uint8)
        return pixels.transpose(order).tobytes()

    return pack_u32(PIXELS, sizes["h"], sizes["w"], sizes.get("f", 1) * sizes.get("c", 1)), encode


def get_subspaces(space: Any) -> dict[Any, Any]:
    """The entries of a Dict or a Tuple, by key or index."""
    from gymnasium import spaces

    if isinstance(space, spaces.Tuple):
        return dict(enumerate(space.spaces))
    return dict(space.spaces) if isinstance(space, spaces.Dict) else {}


def contains_image(space: Any, stack_size: int) -> bool:
    subspaces = get_subspaces(space).values()
    return bool(get_image_axes(space, stack_size)) or any(contains_image(part, stack_size) for part in subspaces)


def describe_observations(space: Any, stack_size: int, selected_key: str | None = None) -> tuple[bytes, Encoder]:
    """The space's message, and the encoder of an observation."""
    import numpy as np
    from gymnasium import spaces

    subspaces = get_subspaces(space)
    keys = [key for key in subspaces if selected_key in (None, str(key))]
    if selected_key is not None and not keys:
        raise ValueError(f"{OBSERVATION_KEYWORD}={selected_key} is not among the observation's keys, {list(subspaces)}")
    if len(keys) == 1:
        message, encode_entry = describe_observations(subspaces[keys[0]], stack_size)
        return message, lambda observation: encode_entry(observation[keys[0]])
    if axes := get_image_axes(space, stack_size):
        return describe_image(space, axes)
    if contains_image(space, stack_size):
        raise ValueError(
            f"the observation has the keys {keys}, and a policy takes either one image or values; "
            f"select one with ?{OBSERVATION_KEYWORD}=KEY"
        )
    value_count = spaces.flatdim(space)

    def encode(observation: Any) -> bytes:
        values = np.asarray(spaces.flatten(space, observation), "<f4")
        if values.size != value_count:
            raise ValueError(f"an observation has {values.size} values, but its space has {value_count}")
        return values.tobytes()

    return pack_u32(BOX, value_count), encode


def describe_actions(space: Any) -> tuple[bytes, int, Callable[[bytes], Any]]:
    """The space's message, the bytes in an action, and its decoder. Each combination of buttons is one choice."""
    import numpy as np
    from gymnasium import spaces

    def decode_box(data: bytes) -> Any:
        values = np.frombuffer(data, "<f4").reshape(space.shape)
        if space.dtype.kind != "f":
            values = np.rint(values)
        # A limit that was rounded to float32 can lie outside the space.
        return np.asarray(np.clip(values.astype(np.float64), space.low, space.high), space.dtype)

    if isinstance(space, spaces.Discrete):
        return pack_u32(DISCRETE, space.n), 4, lambda data: int(space.start) + int.from_bytes(data, "little")
    if isinstance(space, spaces.Box):
        with np.errstate(over="ignore"):
            limits = np.array([space.low, space.high], "<f4")
        return pack_u32(BOX, space.low.size) + limits.tobytes(), 4 * space.low.size, decode_box
    if not isinstance(space, spaces.MultiBinary | spaces.MultiDiscrete):
        raise TypeError(f"actions of the kind {space} are not supported")
    sizes = np.broadcast_to(getattr(space, "nvec", 2), space.shape).ravel().tolist()

    def decode_combination(data: bytes) -> Any:
        digits = np.unravel_index(int.from_bytes(data, "little"), sizes)
        return np.array(digits, space.dtype).reshape(space.shape) + getattr(space, "start", 0)

    return pack_u32(DISCRETE, math.prod(sizes)), 4, decode_combination


def get_stack_size(env: Any) -> int:
    """The frames along the first axis of an observation, or 0 if it is no Gymnasium frame stack."""
    for wrapper in list_wrappers(env):
        # Matched by name, since Gymnasium 1.0 renamed the class and its attribute.
        class_names = {base.__name__ for base in type(wrapper).__mro__}
        if class_names & {"FrameStackObservation", "FrameStackObservationV0", "FrameStack"}:
            return vars(wrapper).get("stack_size") or vars(wrapper).get("num_stack", 0)
    return 0


def serve(env: Any, selected_key: str | None) -> None:
    observations, encode = describe_observations(env.observation_space, get_stack_size(env), selected_key)
    actions, action_bytes, decode = describe_actions(env.action_space)
    if step_time := get_step_time(env):
        send(b"TIME", struct.pack("<d", step_time))
    send(b"ENV1", observations, actions)
    while request := requests.read(1):
        if request == b"R":
            observation, _ = env.reset(seed=int.from_bytes(requests.read(4), "little"))
            send(b"STEP", struct.pack("<fI", 0, 0), encode(observation))
        elif request == b"S":
            observation, reward, terminated, truncated, info = env.step(decode(requests.read(action_bytes)))
            outcome = 0 if "is_success" not in info else 4 if info["is_success"] else 8
            flags = bool(terminated) + 2 * bool(truncated) + outcome
            send(b"STEP", struct.pack("<fI", reward, flags), encode(observation))
        else:
            image = env.render()
            if getattr(image, "dtype", None) != "uint8" or image.ndim != 3 or image.shape[2] not in (3, 4):
                raise ValueError("render() must return a uint8 array of shape (height, width, 3)")
            send(b"VIEW", pack_u32(*image.shape[:2]), image[..., :3].tobytes())


def format_user_location(error: Exception) -> str:
    """The last line of the user's own code in the traceback."""
    own_file = format_user_location.__code__.co_filename
    excluded = ("<", sysconfig.get_path("stdlib"), *site.getsitepackages(), own_file)
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(excluded)]
    return f" at {frames[-1].filename}:{frames[-1].lineno}" if frames else ""


def main() -> None:
    # SystemExit unwinds through env.close(), which stops the environment's own processes.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        import gymnasium

        name, _, query = sys.argv[1].partition("?")
        keywords = parse_keywords(query)
        selected_key = keywords.pop(OBSERVATION_KEYWORD, None)
        if "--render" in sys.argv[2:]:
            keywords["render_mode"] = "rgb_array"
        is_doom = name.startswith("Vizdoom")
        if is_doom:
            importlib.import_module("vizdoom.gymnasium_wrapper")
        with gymnasium.make(name, **keywords) as env:
            # ViZDoom's scenarios are tasks in vision; their game variables are counters such as ammunition.
            if is_doom and selected_key is None and set(env.observation_space) == {"screen", "gamevariables"}:
                selected_key = "screen"
            serve(env, selected_key)
    except Exception as error:
        hint = f" (in {sys.executable}; VISOR_PYTHON chooses another)" if isinstance(error, ImportError) else ""
        message = f"{type(error).__name__}: {error}{format_user_location(error)}{hint}".encode()[:4096]
        send(b"FAIL", pack_u32(len(message)), message)
        sys.exit(1)


if __name__ == "__main__":
    main()
