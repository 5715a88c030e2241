"""Converts one file: reads it, writes the model, and checks what was written."""

import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save

from .agent import get_frame_count, read_agent
from .checkpoints import Metadata, Tensors, load_weights
from .normalization import find_normalization, read_normalization
from .policy import make_policy
from .policy_check import check_policy
from .translators import check_translator, make_translator
from .zoo import read_zoo_run

# What reading a file of another structure raises.
STRUCTURE_ERRORS = (LookupError, TypeError, AttributeError, RuntimeError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class AgentOptions:
    """What an agent's archive does not record."""

    frames: int | None = None
    vecnormalize: Path | None = None
    no_vecnormalize: bool = False


def write_model(path: Path, tensors: Tensors, metadata: Metadata, check: Callable[[Tensors, Metadata], None]) -> None:
    """Replaces no file, and leaves none unless `check` accepts what is read back."""
    stored = {name: value.float().clone(memory_format=torch.contiguous_format) for name, value in tensors.items()}
    for name, value in stored.items():
        if not value.isfinite().all():
            raise ValueError(f"tensor '{name}' has NaN or infinity")
    data = save(stored, metadata | {"format": "pt", "visor.format_version": "1"})
    file = path.open("xb")
    try:
        with file:
            file.write(data)
        with safe_open(path, "pt") as written:
            check({name: written.get_tensor(name) for name in written.offset_keys()}, written.metadata())
    except BaseException:
        path.unlink()
        raise


def convert_agent(source: Path, output: Path, options: AgentOptions) -> list[str]:
    agent, zoo_run = read_agent(source), read_zoo_run(source)
    frame_count = get_frame_count(agent, zoo_run.frame_count if options.frames is None else options.frames)
    if options.vecnormalize:
        normalization = read_normalization(options.vecnormalize, agent)
    else:
        normalization = None if options.no_vecnormalize else find_normalization(source, agent, zoo_run)
    tensors, metadata = make_policy(agent, normalization, frame_count)
    write_model(output, tensors, metadata, partial(check_policy, agent, normalization))

    notes = [f"observations: {agent.observation_shape}, {frame_count} frame{'s' * (frame_count > 1)}"]
    notes.append(f"VecNormalize statistics: {normalization.path if normalization else 'none'}")
    return notes + [f"the environment must apply {wrapper}" for wrapper in zoo_run.wrappers]


def is_agent_archive(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return "policy.pth" in archive.namelist()


def convert_file(source: Path, output: Path, options: AgentOptions) -> list[str]:
    """Returns notes for the user. Raises ValueError if the model would not give the source's results."""
    torch.manual_seed(0)
    try:
        if is_agent_archive(source):
            return convert_agent(source, output, options)
        with source.open("rb") as file:
            state = load_weights(file)
        if options != AgentOptions():
            raise ValueError("--frames, --vecnormalize and --no-vecnormalize are for Stable-Baselines3 agents only")
        write_model(output, *make_translator(state), check_translator)
        return []
    except STRUCTURE_ERRORS as error:
        raise ValueError(f"damaged, or of an unsupported structure ({type(error).__name__}: {error})") from error
