"""The container of a Stable-Baselines3 agent: JSON with pickled values, and PyTorch files."""

import base64
import io
import json
import zipfile
from pathlib import Path
from typing import Any

from .checkpoints import load_checkpoint, load_weights
from .pickles import Record, decode_array, load_records

MAX_BYTES = 1 << 31


class Space:
    """A pickled space of Gym or Gymnasium."""

    def __init__(self, record: Record) -> None:
        package = record.qualified_name.partition(".")[0]
        self.kind = record.qualified_name.rpartition(".")[2] if package in ("gym", "gymnasium") else "custom space"
        self.fields = record.state

    def get_shape(self) -> tuple[int, ...]:
        """Gym called it `shape` before version 0.20."""
        return tuple(int(decode_array(size)) for size in self.fields.get("_shape", self.fields.get("shape")))

    def get_array(self, name: str) -> Any:
        return decode_array(self.fields[name])

    def starts_at_zero(self) -> bool:
        return not decode_array(self.fields.get("start", 0)).any()


class Archive:
    def __init__(self, path: Path) -> None:
        with zipfile.ZipFile(path) as archive:
            if (size := sum(entry.file_size for entry in archive.infolist())) > MAX_BYTES:
                raise ValueError(f"the archive's size {size} exceeds MAX_BYTES={MAX_BYTES}")
            self.data = json.loads(archive.read("data"))
            self.files = {name: archive.read(name) for name in archive.namelist() if name.startswith("policy.")}
        self.weights = load_weights(io.BytesIO(self.files["policy.pth"]))

    def get_value(self, key: str) -> Any:
        """An attribute of the algorithm, or None. A pickled one is decoded, since the text beside it is rounded."""
        value = self.data.get(key)
        if isinstance(value, dict) and ":serialized:" in value:
            return load_records(base64.b64decode(value[":serialized:"]), f"the archive's '{key}'")
        return value

    def get_array(self, key: str) -> Any:
        value = self.get_value(key)
        return None if value is None else decode_array(value)

    def get_space(self, key: str) -> Space:
        return Space(self.get_value(key))

    def load_optimizer_states(self) -> list[dict[str, Any]]:
        """The optimiser's state for each parameter, in order; empty before the first update."""
        if "policy.optimizer.pth" not in self.files:
            return []
        optimizer = load_checkpoint(io.BytesIO(self.files["policy.optimizer.pth"]))
        return [optimizer["state"].get(key, {}) for key in optimizer["param_groups"][0]["params"]]
