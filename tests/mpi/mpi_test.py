import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from programs import BUILD, VISOR, run, visor, write_random_dinov2
from safetensors.numpy import load_file

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader", "-n", "2"]
MPIRUN += ["--mca", "mpi_yield_when_idle", "1"]


def test_goggles_take_the_update_of_the_combined_batch():
    differences = [float(line) for line in run(*MPIRUN, BUILD / "bin/visor-two-ranks").stdout.split()]
    assert len(differences) == 2 and max(differences) < 1e-4


@pytest.mark.parametrize("env", ["cartpole", "pendulum"])
def test_ppo_takes_the_update_of_the_combined_batch(tmp_path, env):
    words = ["agent", "train", "--env", env, "--steps", 256, "--set", "rollout=32", "batch=256", "epochs=2", "--out"]
    visor(*words, tmp_path / "one")
    run(*MPIRUN, VISOR, *words, tmp_path / "two")
    one, two = (load_file(tmp_path / name / "checkpoint.safetensors") for name in ("one", "two"))
    compared = [name for name in one if name.endswith((".average", "input_mean", "input_scale"))]
    assert len(compared) > 12
    for name in compared:
        assert np.abs(one[name] - two[name]).max() <= 1e-3 * np.abs(one[name]).max(), name


@pytest.mark.parametrize("trainer", ["goggles", "ppo"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_or_lost_rank_ends_the_job_and_it_resumes_exactly(tmp_path, trainer, number):
    (tmp_path / "frames").mkdir()
    for k in range(4):
        Image.fromarray(np.random.default_rng(k).integers(0, 256, (27, 27, 3), "uint8")).save(
            tmp_path / f"frames/{k}.png"
        )
    words = ["goggles", "train", tmp_path / "frames", tmp_path / "frames", "--steps", "100"]
    words += ["--weights", write_random_dinov2(tmp_path / "dinov2")]
    if trainer == "ppo":
        words = ["agent", "train", "--env", "pendulum", "--steps", "20000"]
    run(*MPIRUN, VISOR, *words, "--out", tmp_path / "straight")

    log = tmp_path / "broken/log.csv"
    with subprocess.Popen([*MPIRUN, VISOR, *words, "--out", log.parent], stderr=subprocess.DEVNULL) as job:
        while job.poll() is None and not (log.exists() and log.read_text().count("\n") > 10):
            time.sleep(0.002)
        os.kill(int(Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()[1]), number)
        assert job.wait(60) != 0
    assert "different run" in visor(*words, "--out", log.parent, status=1).stderr
    resumed = run(*MPIRUN, VISOR, *words, "--out", log.parent)
    assert ("resuming" in resumed.stderr) == (number == signal.SIGINT)
    for file in (tmp_path / "straight").glob("*.*"):
        if file.name in ("goggles.safetensors", "policy.safetensors", "log.csv"):
            assert file.read_bytes() == (log.parent / file.name).read_bytes()


def test_what_cannot_be_shared_is_refused(tmp_path):
    for flags, message in ((["--algo", "dqn"], "only PPO"), (["--set", "envs=3"], "multiple of")):
        words = [VISOR, "agent", "train", "--env", "cartpole", *flags, "--out", tmp_path]
        assert message in run(*MPIRUN, *words, status=1).stderr


def test_ranks_share_the_cpus_unless_the_user_binds_them(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)

    def get_thread_counts(*launcher: str) -> list[int]:
        return [int(line) for line in run(*launcher, BUILD / "bin/visor-two-ranks", "threads").stdout.split()]

    (cpu_count,) = get_thread_counts()
    mpirun = ["mpirun", "--allow-run-as-root", "-n", "1"]
    assert get_thread_counts(*mpirun) == [cpu_count]
    assert get_thread_counts(*mpirun, "--bind-to", "hwthread") == [1]
    assert get_thread_counts(*MPIRUN) == [max(1, cpu_count // 2)] * 2


@pytest.mark.parametrize("variable", ["SLURM_STEP_NUM_TASKS", "PMI_SIZE"])
def test_ranks_that_mpi_cannot_connect_do_not_train(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, variable: str
) -> None:
    monkeypatch.setenv(variable, "4")
    result = visor("agent", "train", "--env", "cartpole", "--out", tmp_path / "run", status=1)
    assert "started 4 ranks, but MPI connects only 1" in result.stderr
    assert not (tmp_path / "run").exists()


def test_ranks_with_different_settings_do_not_train(tmp_path: Path) -> None:
    command = [VISOR, "agent", "train", "--env", "cartpole", "--out", tmp_path / "run", "--seed"]
    result = run(*MPIRUN[: MPIRUN.index("-n")], "-n", "1", *command, 1, ":", "-n", "1", *command, 2, status=1)
    assert "rank 1 has other settings" in result.stderr
