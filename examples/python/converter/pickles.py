"""Reads a pickle as data. Nothing that it names is imported or called."""

import io
import pickle
from typing import Any

import numpy as np


class Record:
    """Stands for an instance or for the result of a call; `qualified_name` is that of the class or the function."""

    qualified_name = ""
    arguments: tuple[Any, ...]
    state: Any

    def __new__(cls, *arguments: Any, **_: Any) -> "Record":
        record = super().__new__(cls)
        record.arguments, record.state = arguments, None
        return record

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __call__(self, *arguments: Any) -> "Record":
        return Record(*arguments)

    def __setitem__(self, key: Any, value: Any) -> None:
        """The items of a dict subclass are not needed."""

    def append(self, value: Any) -> None:
        """The items of a list subclass are not needed."""


class RecordUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type[Record]:
        return type("Record", (Record,), {"qualified_name": f"{module}.{name}"})


def load_records(data: bytes, description: str) -> Any:
    try:
        return RecordUnpickler(io.BytesIO(data)).load()
    except Exception as error:
        raise ValueError(f"{description} is not a readable pickle: {error}") from error


def get_class_name(value: Any) -> str:
    """The qualified name of a pickled reference to a class."""
    is_reference = isinstance(value, type) and issubclass(value, Record)
    return value.qualified_name if is_reference else "a user-defined class"


def decode_dtype(record: Record) -> Any:
    dtype = np.dtype(record.state[1] + record.arguments[0])
    if dtype.kind not in "biuf":
        raise ValueError(f"expected a numeric array, got dtype {dtype}")
    return dtype


def decode_array(value: Any) -> Any:
    """The NumPy array for a pickled array, NumPy scalar or Python number."""
    if isinstance(value, int | float):
        return np.array(value)
    function = value.qualified_name.rpartition(".")[2] if isinstance(value, Record) else type(value).__name__
    if function == "scalar":
        (dtype, data), shape, order = value.arguments, (), "C"
    elif function == "_frombuffer":
        data, dtype, shape, order, *axis_order = value.arguments
        if order == "K":
            return np.frombuffer(data, decode_dtype(dtype)).reshape(shape).transpose(*axis_order).copy()
    elif function == "_reconstruct":
        _, shape, dtype, is_fortran, data = value.state
        order = "F" if is_fortran else "C"
    else:
        raise ValueError(f"expected a pickled array, got {function}")
    return np.frombuffer(data, decode_dtype(dtype)).reshape(shape, order=order).copy()
