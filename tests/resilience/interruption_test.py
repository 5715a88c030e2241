"""Whenever a trainer is killed or its disk fills, the same command goes on, and loses at most one interval."""

import random
import subprocess
import time
from pathlib import Path

import pytest
from programs import VISOR, visor
from safetensors import safe_open

ROOM = 64 << 20


def saved_step(run):
    if not (run / "checkpoint.safetensors").exists():
        return -1
    with safe_open(run / "checkpoint.safetensors", "numpy") as file:
        return int(file.metadata()["step"])


def assert_at_most_one_step_is_lost(run):
    """With a checkpoint after every step, only the log's last row can be ahead of it."""
    rows = (run / "log.csv").read_text().split("\n")[1:-1] if (run / "log.csv").exists() else []
    assert sum(int(row.split(",")[0]) > saved_step(run) for row in rows) <= 1


def assert_it_ends_as_if_undisturbed(words, run, straight):
    assert f"resuming from step {saved_step(run)}\n" in visor(*words, "--out", run, cwd=straight.parent).stderr
    assert saved_step(run) == saved_step(straight)
    assert sorted(file.name for file in run.rglob("*")) == sorted(file.name for file in straight.rglob("*"))
    for file in [*straight.glob("*.safetensors"), *straight.glob("*.csv")]:
        if "a3c" not in words:  # which depends on its threads' timing
            assert (run / file.name).read_bytes() == file.read_bytes(), file.name


def test_fifty_kills(tmp_path, trainer):
    (words, straight), rng, run = trainer, random.Random(0), tmp_path / "run"
    command = [str(word) for word in (VISOR, *words, "--out", run, "--checkpoint-every", 0)]
    for kill in range(50):
        before = saved_step(run)
        with subprocess.Popen(command, cwd=straight.parent, stderr=subprocess.PIPE) as child:
            while kill % 5 > 0 and saved_step(run) == before and child.poll() is None:  # a fifth fall in start-up
                time.sleep(0.001)
            time.sleep(rng.uniform(0, 0.02 if kill % 5 > 0 else 0.1))
            child.kill()
            assert child.wait() == -9, child.stderr.read()
        assert saved_step(run) >= before
        assert_at_most_one_step_is_lost(run)
    assert_it_ends_as_if_undisturbed(words, run, straight)


@pytest.fixture
def small_disk(tmp_path):
    """A real file system, mounted in a namespace of its own, so that root is not needed."""
    script = f'mount -t tmpfs -o size={ROOM} none "$0" && echo mounted && cat'
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["unshare", "--map-root-user", "--mount", "sh", "-c", script, tmp_path], **pipes) as holder:
        assert holder.stdout.readline() == b"mounted\n"
        yield Path(f"/proc/{holder.pid}/root") / tmp_path.relative_to("/")


def test_a_full_disk(small_disk, trainer):
    (words, straight), run = trainer, small_disk / "run"
    size = (straight / "checkpoint.safetensors").stat().st_size
    command = [str(word) for word in (VISOR, *words, "--out", run, "--checkpoint-every", 0)]
    for spare in (0, size // 2, None, 0, 4096, size // 2):
        before = saved_step(run)
        if spare is not None:
            subprocess.run(["dd", "if=/dev/zero", f"of={small_disk}/ballast", "bs=4096"], capture_output=True)
            with (small_disk / "ballast").open("r+b") as ballast:
                ballast.truncate(ballast.seek(0, 2) - spare)
        with subprocess.Popen(command, cwd=straight.parent, stderr=subprocess.PIPE, text=True) as child:
            if spare is None:  # it fills in the middle of the run
                while saved_step(run) <= 0 and child.poll() is None:
                    time.sleep(0.001)
                with (small_disk / "ballast").open("wb") as ballast:
                    while child.poll() is None:
                        subprocess.run(["cat", "/dev/zero"], stdout=ballast, stderr=subprocess.DEVNULL)
            assert "No space left on device" in child.stderr.read() and child.wait() == 1
        assert saved_step(run) >= before
        assert_at_most_one_step_is_lost(run)
        (small_disk / "ballast").unlink()
    assert_it_ends_as_if_undisturbed(words, run, straight)
