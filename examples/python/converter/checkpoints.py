"""Reads PyTorch's files without running their code, and checks the shapes of their tensors."""

import pickle
from collections import OrderedDict
from typing import Any, BinaryIO

import torch
from torch import Tensor

Tensors = dict[str, Tensor]
Metadata = dict[str, str]
Shapes = dict[str, tuple[int, ...]]

STORAGE_TYPES = {
    "DoubleStorage": torch.float64,
    "FloatStorage": torch.float32,
    "HalfStorage": torch.float16,
    "BFloat16Storage": torch.bfloat16,
    "LongStorage": torch.int64,
}


class LegacyUnpickler(pickle.Unpickler):
    """The format from before PyTorch 1.6, which the published CycleGANs have and torch.load no longer reads safely:
    three pickles of preamble, the state, the storages' keys, and then each storage's length and bytes."""

    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file, encoding="latin1")
        self.storages: Tensors = {}

    def find_class(self, module: str, name: str) -> Any:
        if module == "torch._utils" and name in ("_rebuild_tensor", "_rebuild_tensor_v2"):
            return lambda storage, offset, size, stride, *_: storage.as_strided(size, stride, offset)
        return OrderedDict if (module, name) == ("collections", "OrderedDict") else STORAGE_TYPES[name]

    def persistent_load(self, saved: Any) -> Tensor:
        _, dtype, key, _, size, view = saved
        if view is not None:
            raise ValueError("a view of a storage")
        return self.storages.setdefault(key, torch.empty(size, dtype=dtype))


def load_legacy_checkpoint(file: BinaryIO) -> Any:
    for _ in range(3):
        LegacyUnpickler(file).load()
    reader = LegacyUnpickler(file)
    state = reader.load()
    for key in LegacyUnpickler(file).load():
        storage = reader.storages.pop(key)
        data = bytearray(file.read(8 + storage.nbytes))
        storage[:] = torch.frombuffer(data, dtype=storage.dtype, offset=8, count=len(storage))
    if reader.storages:
        raise ValueError(f"{len(reader.storages)} storages have no data")
    return state


def load_checkpoint(file: BinaryIO) -> Any:
    is_zip = file.read(4) == b"PK\x03\x04"
    file.seek(0)
    try:
        return torch.load(file, map_location="cpu", weights_only=True) if is_zip else load_legacy_checkpoint(file)
    except Exception as error:
        raise ValueError("not a complete PyTorch file of weights alone; save the model's state_dict()") from error


def load_weights(file: BinaryIO) -> Tensors:
    state = load_checkpoint(file)
    if not isinstance(state, dict) or not all(isinstance(value, Tensor) for value in state.values()):
        raise ValueError("expected a state_dict(): names and tensors, and nothing else")
    return {name: value.detach().float() for name, value in state.items()}


def make_layer_shapes(name: str, *weight_shape: int) -> Shapes:
    return {f"{name}.weight": weight_shape, f"{name}.bias": weight_shape[:1]}


def check_shapes(tensors: Tensors, expected: Shapes, network: str) -> None:
    """`tensors` must have exactly the expected names and shapes."""
    for name, shape in expected.items():
        if name not in tensors:
            raise ValueError(f"not {network}: tensor '{name}' is missing")
        if tensors[name].shape != shape:
            raise ValueError(f"not {network}: tensor '{name}' has shape {tuple(tensors[name].shape)}, expected {shape}")
    if unexpected := sorted(tensors.keys() - expected.keys()):
        raise ValueError(f"not {network}: tensor '{unexpected[0]}' is unexpected")
