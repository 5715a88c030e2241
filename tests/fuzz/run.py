"""Fuzzes the readers under ASan and UBSan: run.py FUZZER SECONDS [TARGET ...]. `make fuzz` builds it and runs this.

The corpus stays beside the fuzzer's folder, so a later run goes on from it. An input that fails is saved there too.
"""

import io
import os
import struct
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from PIL import Image

FORMATS = Path(__file__).parents[1] / "formats"


def turned_picture(kind):
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    Image.new("RGB", (3, 2)).save(file, kind, exif=exif)
    return file.getvalue()


def answers(spaces, observation):
    steps = b"".join(b"WAITSTEP" + struct.pack("<fI", 1, flags) + observation for flags in (0, 5, 0, 2, 0))
    return b"ENV1" + spaces + steps + b"VIEW" + struct.pack("<II", 1, 1) + bytes(3)


SEEDS = {
    "model": [file.read_bytes() for file in sorted(FORMATS.glob("*/models/*"))],
    "checkpoint": [
        file.read_bytes() for file in sorted(FORMATS.glob("*/checkpoints/*")) if file.stem != "style"
    ],  # slow to start
    "flow": [b"PIEH" + struct.pack("<II12f", 3, 2, *[0.5, 1, -1, 0.25, 1e10, 0] * 2)],
    "exif": [turned_picture(kind) for kind in ("JPEG", "PNG", "BMP")]
    + [b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03" + bytes(8)],
    "protocol": [
        answers(struct.pack("<4I", 1, 2, 0, 3), bytes(8)),
        answers(struct.pack("<6I2f", 2, 2, 3, 3, 1, 1, -1, 1), bytes(18)),
        b"TIME" + struct.pack("<d", 0.02) + answers(struct.pack("<4I", 1, 2, 0, 3), bytes(8)),
        b"FAIL" + struct.pack("<I", 2) + b"no",
        b"R\1\0\0\0S\1\0\0\0S\0\0\0\0V",
    ],
}


def fuzz(fuzzer, seconds, target):
    folder = fuzzer.parents[1] / "findings" / target
    (folder / "corpus").mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[target]):
        (folder / f"corpus/seed-{number}").write_bytes(seed)
    flags = [f"-max_total_time={seconds}", "-timeout=20", "-malloc_limit_mb=1024", "-entropic_scale_per_exec_time=1"]
    with (folder / "log").open("w") as log, tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        env = os.environ | {"VISOR_FUZZ": target, "TMPDIR": scratch}
        status = subprocess.run([fuzzer, *flags, "-seed=1", "corpus"], cwd=folder, stderr=log, env=env).returncode
    last_line = (folder / "log").read_text(errors="replace").splitlines()[-1]
    print(f"{target}: {last_line if status == 0 else f'FAILED; see {folder}/log'}", flush=True)
    return status


if __name__ == "__main__":
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        statuses = pool.map(
            lambda target: fuzz(Path(sys.argv[1]).resolve(), sys.argv[2], target), sys.argv[3:] or SEEDS
        )
        sys.exit(any(list(statuses)))
