import json
import os
import re
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from programs import BUILD, ROOT, VISOR, fails_midway, refused, run, visor

pytestmark = pytest.mark.slow

WITH_GYMNASIUM = os.environ | {"VISOR_PYTHON": sys.executable}
BRIEFLY = ["--algo", "dqn", "--steps", 100, "--set", "learning_starts=20", "batch=4"]

# One value in and two actions out. On its 40th request it does what the file `fault` says.
CHILD = """
import pathlib, struct, sys, time
here = pathlib.Path(__file__).parent
def send(data):
    sys.stdout.buffer.write(data)
    sys.stdout.flush()
send(b"ENV1" + struct.pack("<4I", 1, 1, 0, 2))
count, reward = 0, 1.0
while sys.stdin.buffer.read(5):
    count += 1
    if count == 40:
        exec((here / "fault").read_text())
    send(b"STEP" + struct.pack("<fIf", reward, 5 * (count % 7 == 0), 0.5))
(here / "stopped").touch()
"""


@pytest.fixture
def child(tmp_path):
    program = tmp_path / "my robot.py"
    program.write_text(f"#!{sys.executable}\n{CHILD}")
    program.chmod(0o755)
    return f"exec:{program}"


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("sys.exit(3)", "ended with exit status 3"),
        ("time.sleep(60)", "no answer within 1 s"),
        ("print('hello', flush=True)", "sent 'hell' where 'STEP' was expected"),
        ("send(b'FAIL' + struct.pack('<I', 11) + b'low battery')", "low battery"),
        ("reward = float('nan')", "a reward of nan"),
    ],
)
def test_a_faulty_child_gives_an_error_and_a_checkpoint(tmp_path, child, fault, message):
    words = ["agent", "train", "--env", child, "--timeout", 1, "--out", tmp_path / "run", *BRIEFLY]
    (tmp_path / "fault").write_text(fault)
    fails_midway(words, message, "saved at step 33")
    (tmp_path / "fault").write_text("")
    assert "resuming from step 33" in visor(*words).stderr


def test_ctrl_c_saves_and_lets_the_child_stop(tmp_path, child):
    (tmp_path / "fault").write_text("(here / 'running').touch()")
    words = [VISOR, "agent", "train", "--env", child, "--steps", "100000000", "--out", tmp_path / "run"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, start_new_session=True) as trainer:
        while not (tmp_path / "running").exists() and trainer.poll() is None:
            time.sleep(0.01)
        os.killpg(trainer.pid, signal.SIGINT)
        assert b"stopped and saved" in trainer.stderr.read()
    assert trainer.returncode == 130 and (tmp_path / "stopped").exists()


def test_train_transfer_eval_and_play(tmp_path):
    source, moved = tmp_path / "source/policy.safetensors", tmp_path / "moved/policy.safetensors"
    visor("agent", "train", "--env", "pillar", "--out", source.parent, *BRIEFLY)
    place = ["--env", "pillar-unseen"]
    visor("agent", "transfer", source, *place, "--actions", 24, "--steps", 120, "--out", moved.parent)
    figures = json.loads(visor("agent", "eval", moved, *place, "--episodes", 4, "--json").stdout)
    assert figures["mean_return"] == 2 * figures["success_rate"] - 1 and 3 <= figures["mean_length"] <= 100
    video = tmp_path / "play.mp4"
    played = json.loads(visor("agent", "play", moved, *place, "--episodes", 1, "--out", video, "--json").stdout)
    streams = json.loads(run("ffprobe", "-show_streams", "-of", "json", video).stdout)["streams"]
    assert int(streams[0]["nb_frames"]) == played["mean_length"] + 1
    assert "algorithm: dqn" in visor("info", moved).stdout

    video.write_text("mine")
    refused(["agent", "play", moved, *place, "--out", video], "not an earlier recording")
    refused(["agent", "eval", source, *place, "--actions", 24], "4 discrete actions", "24")
    refused(["agent", "transfer", source, *place, "--actions", "continuous", "--out", tmp_path / "x"], "use PPO")
    refused(["agent", "transfer", source, *place, "--out", source.parent], "different run")


def test_the_channels_can_be_chosen(tmp_path):
    done = visor("agent", "train", "--env", "pillar", "--channels", "all", "--out", tmp_path, *BRIEFLY)
    assert "the policy sees " in done.stderr and "pixels" in done.stderr
    assert "observations.channels: 3" in visor("info", tmp_path / "policy.safetensors").stdout


def test_bad_options_are_named(tmp_path, goggles):
    words = ["agent", "train", "--out", tmp_path / "run", "--env"]
    refused([*words, "pilar"], "unknown environment 'pilar'")
    refused([*words, "exec:./nowhere"], "cannot start ./nowhere")
    refused([*words, "gym:Nowhere-v0"], "gym:Nowhere-v0", "Nowhere", env=WITH_GYMNASIUM)
    refused([*words, "pillar", "--actions", "WXD"], "unknown actions")
    refused([*words, "pillar", "--set", "gama=1"], "no setting 'gama'")
    refused([*words, "pillar", "--set", "gamma=2"], "gamma must be 0 to 1")
    refused([*words, "pillar", "--set", "envs=1.5"], "envs cannot be 1.5")
    refused([*words, "cartpole", "--algo", "dqn", "--steps", 50, "--set", "learning_starts=50"], "learning_starts=50")
    refused([*words, "cartpole", "--channels", "grey"], "applies to pixels")
    refused([*words, "cartpole", "--camera", "80x60"], "camera")
    refused(["agent", "eval", goggles, "--env", "pillar"], "expected a policy file")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("ours", "theirs", "spread"), [("cartpole", "CartPole-v1", 25), ("pendulum", "Pendulum-v1", 90)]
)
def test_a_policy_does_as_well_in_gymnasium_as_in_the_built_in_task(tmp_path, ours, theirs, spread):
    visor("agent", "train", "--env", ours, "--out", tmp_path)
    words = ["agent", "eval", tmp_path / "policy.safetensors", "--episodes", 50, "--json", "--env"]
    here, there = (json.loads(visor(*words, env, env=WITH_GYMNASIUM).stdout) for env in (ours, f"gym:{theirs}"))
    assert abs(here["mean_return"] - there["mean_return"]) < spread and here["mean_return"] > -300
    assert there["success_rate"] is None


def test_the_server_is_a_program_too_and_takes_discrete_observations(tmp_path):
    env = f'exec:"{sys.executable}" "{ROOT}/examples/python/gym_server.py" FrozenLake-v1?is_slippery=False'
    visor("agent", "train", "--env", env, "--out", tmp_path, *BRIEFLY)
    assert "observations.size: 16" in visor("info", tmp_path / "policy.safetensors").stdout


def test_the_readmes_example():
    assert abs(float(run(BUILD / "bin/fit_curve").stdout.split()[2].rstrip(",")) - 0.84) < 0.03


def test_bench_times_the_cpu_and_says_whether_there_is_a_gpu():
    report = visor("bench", "policy-80x60", "--seconds", 0).stdout
    assert "cpu fp32" in report and ("not timed" in report) != ("cuda tf32" in report)


def test_ppo_keeps_its_rollout_when_the_child_keeps_dying(tmp_path, child):
    (tmp_path / "fault").write_text("sys.exit(3)")
    words = ["agent", "train", "--env", child, "--steps", 90, "--out", tmp_path / "run"]
    fails_midway(words, "saved at step 33")
    assert "saved at step 66" in visor(*words, status=1).stderr
    visor(*words)
    assert float((tmp_path / "run/log.csv").read_text().split(",")[-1]) > 0  # the entropy, at an update


def test_an_episode_is_kept_when_the_reset_after_it_fails(tmp_path, child):
    (tmp_path / "fault").write_text("count = 41; send(b'STEP' + struct.pack('<fIf', 9, 5, 0.5)); sys.exit(3)")
    fails_midway(["agent", "train", "--env", child, "--out", tmp_path / "run", *BRIEFLY], "saved at step 34")
    assert (tmp_path / "run/episodes.csv").read_text().splitlines()[-1] == "34,4,12,1"


def test_an_endless_episode_is_cut_off_and_counted(tmp_path):
    visor("agent", "train", "--env", "pendulum", "--actions", "grid:3", "--out", tmp_path, *BRIEFLY)
    words = ["agent", "eval", tmp_path / "policy.safetensors", "--env", "pendulum", "--max-steps", 7, "--json"]
    figures = json.loads(visor(*words).stdout)
    assert (figures["cut_off"], figures["mean_length"]) == (200, 7)


@pytest.mark.parametrize("change", [lambda text: text.replace("\n", "\r\n"), lambda text: "\ufeff" + text])
def test_a_program_saved_on_windows_is_told_why_it_cannot_start(tmp_path, child, change):
    program = tmp_path / "my robot.py"
    program.write_bytes(change(program.read_text()).encode())
    refused(["agent", "train", "--env", child, "--out", tmp_path / "run"], "Windows line ending or byte-order mark")


def test_an_exception_in_the_users_environment_names_its_line(tmp_path):
    source = "import gymnasium\ngymnasium.register('Mine-v0', lambda: 1 / 0)\n"
    (tmp_path / "mine.py").write_text(source)
    words = ["agent", "train", "--env", "gym:mine:Mine-v0", "--out", tmp_path / "run"]
    refused(words, f"division by zero at {tmp_path}/mine.py:2", env=WITH_GYMNASIUM | {"PYTHONPATH": str(tmp_path)})


# Observations of 4,096 values, or 16 KB. It exits after the number of answers in the file that it is given.
LARGE_OBSERVATION_CHILD = """
import struct, sys
sys.stdout.buffer.write(b"ENV1" + struct.pack("<4I", 1, 4096, 0, 2))
for _ in range(int(open(sys.argv[1]).read())):
    sys.stdout.flush()
    sys.stdin.buffer.read(5)
    sys.stdout.buffer.write(b"STEP" + bytes(8 + 4 * 4096))
"""


def test_the_replay_fits_a_memory_limit_and_is_saved_and_resumed_without_a_copy(tmp_path: Path) -> None:
    max_bytes = 800_000_000

    def limit_memory() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (max_bytes, max_bytes))

    def train(name: str, answer_count: int, *settings: str) -> str:
        (tmp_path / "answer_count").write_text(str(answer_count))
        env = f'exec:"{sys.executable}" "{tmp_path}/child.py" "{tmp_path}/answer_count"'
        words = ["agent", "train", "--env", env, "--algo", "dqn", "--threads", 1, "--out", tmp_path / name]
        words += ["--set", "learning_starts=40000", "final_epsilon=1", "scale_inputs=0", *settings]
        return str(visor(*words, status=1, preexec_fn=limit_memory).stderr)

    (tmp_path / "child.py").write_text(LARGE_OBSERVATION_CHILD)
    assert "reduced from 50000" in train("default", 2)
    refusal = train("too_large", 2, "replay=50000")
    assert "a replay of 50000 frames needs 820.0 MB" in refusal and not (tmp_path / "too_large").exists()
    # Leave 250 MB above what the program holds at its start, which CUDA's libraries raise by 200 MB.
    max_bytes += 1_000_000 * (250 - int(re.search(r"of the (\d+)\.\d MB", refusal)[1]))
    assert "saved at step 9000" in train("full", 9001, "replay=9000")  # 148 MB, so two copies exceed the limit
    assert "saved at step 9001" in train("full", 2, "replay=9000")
