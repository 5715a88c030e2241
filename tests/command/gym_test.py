import ast
import io
import math
import os
import signal
import struct
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from probe_env import IMAGE, VALUES
from programs import ROOT, VISOR, refused, visor
from safetensors import safe_open

pytestmark = pytest.mark.slow

VARIABLES = os.environ | {"VISOR_PYTHON": sys.executable, "PYTHONPATH": str(ROOT / "tests/support")}
PROBE = "probe_env:Probe-v0?"
RESET = b"R" + bytes(4)
SHORT_TRAINING = ["--steps", 8, "--threads", 1, "--set", "envs=1", "rollout=8", "batch=8"]
GREY = IMAGE[..., :1]


def run_server(name, requests=RESET):
    command = [sys.executable, ROOT / "examples/python/gym_server.py", name]
    return subprocess.run(command, input=requests, capture_output=True, env=VARIABLES, timeout=60).stdout


def read_first_observation(query: str, prefix: str = PROBE) -> np.ndarray:
    replies = io.BytesIO(run_server(prefix + query))
    tag, kind = struct.unpack("<4sI", replies.read(8))
    assert tag == b"ENV1", replies.getvalue()
    shape = np.frombuffer(replies.read(12 if kind == 2 else 4), "<u4")
    assert replies.read(20)[8:12] == b"STEP"
    return np.frombuffer(replies.read(), np.uint8 if kind == 2 else "<f4").reshape(shape)


def read_metadata(run_directory):
    return safe_open(run_directory / "policy.safetensors", "np").metadata()


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("case=rgb", IMAGE),
        ("case=channels_first", IMAGE),
        ("case=grey_first", GREY),
        ("case=unit_floats", IMAGE),
        ("case=signed_floats_first", IMAGE),
        ("case=integers", IMAGE),
        ("case=small_floats", GREY[:28, :28]),
        ("case=small_floats_first", GREY[:15, :15]),
        ("case=occupancy", GREY[:, :40] // 128 * 255),
        ("case=unit_table", np.ones(60, np.float32)),
        ("case=one_key", IMAGE),
        ("case=two_keys&visor.observation=screen", IMAGE),
        ("case=nested&visor.observation=1", VALUES),
        ("case=value_keys", np.concatenate([-VALUES, VALUES])),
        ("case=table", np.ones(20, np.float32)),
        ("case=grey&stack=4", np.dstack([0 * IMAGE, GREY])),
        ("case=channels_first&stack=2", np.dstack([0 * IMAGE, IMAGE])),
        ("case=bytes&stack=2", np.float32([0 * IMAGE[0, :, 0], IMAGE[0, :, 0]]).ravel()),
    ],
)
def test_observations_arrive_in_visors_layout(query, expected):
    np.testing.assert_array_equal(read_first_observation(query), expected, strict=True)


@pytest.mark.parametrize(
    ("query", "expected"),
    [("case=values", VALUES), ("case=bytes&stack=2", np.tile(np.float32(IMAGE[0, :, 0]), 2))],
)
def test_the_wrappers_of_gymnasium_0_29_are_supported(query: str, expected: np.ndarray) -> None:
    np.testing.assert_array_equal(read_first_observation(query, "probe_env:LegacyProbe-v0?"), expected, strict=True)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("case=two_keys", "keys ['screen', 'speed']"),
        ("case=nested", "select one with ?visor.observation=KEY"),
        ("case=two_keys&visor.observation=camera", "not among the observation's keys"),
        ("case=depth", "range is 0.0 to inf"),
        ("case=outside_range", "outside 0.0 to 1.0"),
        ("case=cube", "cannot tell the channel axis"),
        ("case=grey&stack=3", "would be read as RGB"),
        ("case=wrong_shape", "has shape (48, 40, 3)"),
        ("case=wrong_size", "has 1 values"),
        ("a=1&a=2", "given twice"),
        ("a", "expected KEYWORD=VALUE"),
    ],
)
def test_what_would_be_misread_is_refused(query, message):
    assert message.encode() in run_server(PROBE + query).partition(b"FAIL")[2]


def test_keywords_are_passed_as_typed(tmp_path):
    query = "a=false&b=1e+3&c=True&d=x+y%20&e=&f=[true,null]&g=(1,2)&h='7'&i=-3&j=4x4&k=u=v"
    run_server(f"{PROBE}{query}&keyword_file={tmp_path}/keywords")
    expected = [False, 1000.0, True, "x+y%20", "", [True, None], (1, 2), "7", -3, "4x4", "u=v"]
    assert repr(list(ast.literal_eval((tmp_path / "keywords").read_text()).values())) == repr(expected)


def test_an_action_at_a_rounded_limit_is_inside_a_float64_box():
    assert float(np.float32(0.1)) > 0.1
    replies = run_server(PROBE + "limit=0.1", RESET + b"S" + struct.pack("<f", 0.1) + b"S" + struct.pack("<f", -0.1))
    assert [struct.unpack_from("<f", step)[0] for step in replies.split(b"STEP")[2:]] == [1, 1]


@pytest.mark.parametrize(
    ("name", "expected"),
    [("CartPole-v1", 0.02), ("Pendulum-v1", 0.05), (PROBE + "dt=0.125&skip=4", 0.5), (PROBE + "tau=3", None)],
)
def test_the_step_time_is_sent_where_it_is_stated(name, expected):
    tag, seconds = struct.unpack_from("<4sd", run_server(name, b""))
    assert (tag, seconds) == (b"TIME", expected) if expected else tag == b"ENV1"


@pytest.mark.parametrize(("query", "channel_count"), [("case=channels_first", 4), ("case=rgb&stack=2", 6)])
def test_a_policy_trains_on_images_and_keeps_the_step_time(tmp_path, query, channel_count):
    env = f"gym:{PROBE}{query}&dt=0.25"
    visor("agent", "train", "--env", env, "--out", tmp_path, *SHORT_TRAINING, env=VARIABLES)
    metadata = read_metadata(tmp_path)
    assert (int(metadata["observations.channels"]), float(metadata["step_time"])) == (channel_count, 0.25)


@pytest.mark.parametrize("seconds", [-1, math.nan, math.inf])
def test_an_invalid_step_time_is_refused(tmp_path, seconds):
    (tmp_path / "replies").write_bytes(b"TIME" + struct.pack("<d4s4I", seconds, b"ENV1", 1, 1, 0, 2))
    refused(["agent", "train", "--env", f'exec:cat "{tmp_path}/replies"', "--out", tmp_path / "run"], "step time")


def test_a_camera_size_is_refused(tmp_path):
    arguments = ["agent", "train", "--env", f"gym:{PROBE}case=rgb", "--camera", "80x60", "--out", tmp_path / "run"]
    refused([*arguments, *SHORT_TRAINING], "camera", env=VARIABLES)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def wait_until(condition, timeout=20):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_ctrl_c_ends_the_environments_own_processes(tmp_path):
    env = f"gym:{PROBE}pid_file={tmp_path}/pid"
    arguments = ["agent", "train", "--env", env, "--out", tmp_path / "run", "--threads", "1", "--set", "envs=1"]
    with subprocess.Popen([VISOR, *arguments], env=VARIABLES, stderr=subprocess.PIPE, process_group=0) as training:
        assert b"the policy sees" in training.stderr.readline()
        os.killpg(training.pid, signal.SIGINT)
        training.communicate(timeout=30)
    simulator_pid = int((tmp_path / "pid").read_text())
    wait_until(lambda: not is_running(simulator_pid))
