"""Agents are converted in this process, so that PyTorch is imported once."""

import base64
import io
import json
import os
import pickle
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import stable_baselines3 as sb3
import torch
from converter.conversion import AgentOptions, convert_file
from logged_env import EPISODE_LENGTH, Logged
from programs import ROOT, run, visor
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

VARIABLES = os.environ | {"VISOR_PYTHON": sys.executable, "PYTHONPATH": str(Path(__file__).parent)}
ZOO_CONFIG = """!!python/object/apply:collections.OrderedDict
- - - env_wrapper
    - - wrappers.Smooth
  - - frame_stack
    - {frame_count}
  - - normalize
    - {normalize}
  - - policy
    - MlpPolicy
"""


class Case:
    """A briefly trained agent in `directory`/agent.zip, whose actions depend on its observations."""

    def __init__(
        self, directory, algorithm="PPO", observations="values", actions="choice", frames=1, normalize=None, **settings
    ):
        torch.set_num_threads(1)
        self.directory, self.frames, self.query = directory, frames, f"observations={observations}&actions={actions}"
        self.env = DummyVecEnv([lambda: Logged(observations, actions)])
        self.env = VecFrameStack(self.env, frames) if frames > 1 else self.env
        self.env = self.env if normalize is None else VecNormalize(self.env, **normalize)
        settings |= {"buffer_size": 200, "learning_starts": 32} if algorithm == "DQN" else {"n_steps": 64}
        policy = settings.pop("policy", "CnnPolicy" if observations in ("grey", "rgb", "rgb_first") else "MlpPolicy")
        self.agent = getattr(sb3, algorithm)(policy, self.env, seed=0, **settings)
        if algorithm == "PPO":
            self.agent.n_epochs = 1
        self.agent.learn(64)
        self.spread_outputs(0.01 if "box" in actions else 1)
        self.agent.save(directory / "agent.zip")

    def normalize(self, observations):
        return self.env.normalize_obs(observations) if isinstance(self.env, VecNormalize) else observations

    def spread_outputs(self, deviation):
        """So short a training may favour one action everywhere."""
        head = self.agent.q_net.q_net[-1] if isinstance(self.agent, sb3.DQN) else self.agent.policy.action_net
        outputs = []
        env = self.env.venv if isinstance(self.env, VecNormalize) else self.env
        observations = np.concatenate([env.step(np.array([env.action_space.sample()]))[0] for _ in range(30)])
        with head.register_forward_hook(lambda _, __, output: outputs.append(output)):
            self.agent.predict(self.normalize(observations))
        gain = (1 if self.agent.policy.squash_output else deviation) / outputs[0].std(0)
        head.bias.data = (head.bias.data - outputs[0].mean(0)) * gain
        head.weight.data *= gain[:, None]

    def rewrite(self, change):
        with zipfile.ZipFile(self.directory / "agent.zip") as archive:
            data, state = json.loads(archive.read("data")), torch.load(io.BytesIO(archive.read("policy.pth")))
        change(data, state)
        torch.save(state, weights := io.BytesIO())
        with zipfile.ZipFile(self.directory / "agent.zip", "w") as archive:
            archive.writestr("data", json.dumps(data))
            archive.writestr("policy.pth", weights.getvalue())

    def convert(self, **options):
        return convert_file(self.directory / "agent.zip", self.directory / "policy", AgentOptions(**options))

    def assert_refused(self, message, **options):
        with pytest.raises(ValueError, match=message):
            self.convert(**options)
        assert not (self.directory / "policy").exists()

    def assert_same_actions(self):
        name = f"gym:logged_env:Logged-v0?{self.query}&log={self.directory}/log.npz"
        visor("agent", "eval", self.directory / "policy", "--env", name, "--episodes", 1, "--threads", 1, env=VARIABLES)
        log = np.load(self.directory / "log.npz")
        padded = np.concatenate([0 * log["observations"][: self.frames - 1], log["observations"]])
        stacks = np.concatenate([padded[k : k + EPISODE_LENGTH] for k in range(self.frames)], -1)
        expected = self.agent.predict(self.normalize(stacks), deterministic=True)[0]
        assert len(np.unique(expected, axis=0)) > 1
        np.testing.assert_allclose(log["actions"], expected, atol=1e-5)


def serialize(value):
    return {":serialized:": base64.b64encode(pickle.dumps(value)).decode()}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"algorithm": "A2C", "actions": "float64_box", "observations": "table"},
        {
            "actions": "box",
            "policy_kwargs": {"net_arch": {"pi": [32, 16, 8], "vf": [9]}, "activation_fn": torch.nn.ReLU},
        },
        {"actions": "box", "use_sde": True, "policy_kwargs": {"full_std": False}},
        {"actions": "box", "use_sde": True, "policy_kwargs": {"squash_output": True}},
        {"actions": "choices", "observations": "index"},
        {"actions": "buttons", "policy_kwargs": {"net_arch": []}},
        {"observations": "rgb", "policy_kwargs": {"share_features_extractor": False}},
        {"observations": "rgb_first"},
        {"algorithm": "DQN"},
        {"algorithm": "DQN", "observations": "grey", "frames": 4},
    ],
    ids=str,
)
def test_an_agent_takes_the_same_actions(tmp_path, options):
    case = Case(tmp_path, **options)
    case.convert()
    case.assert_same_actions()


@pytest.mark.parametrize(
    ("algorithm", "observations", "actions", "normalize"),
    [
        ("PPO", "offset", "box", {"clip_obs": 0.7, "epsilon": 1e-6}),
        ("A2C", "values", "box", {"norm_obs": False}),
        ("DQN", "offset", "choice", {}),
        ("DQN", "unbounded", "choice", {"clip_obs": np.inf}),
    ],
)
def test_vecnormalize_is_required_found_and_applied(tmp_path, algorithm, observations, actions, normalize):
    case = Case(tmp_path, algorithm, observations, actions, normalize=normalize)
    case.assert_refused("trained under VecNormalize")
    case.env.save(tmp_path / "vec_normalize.pkl")
    case.convert()
    case.assert_same_actions()


def test_statistics_of_another_agent_are_not_used_unless_named(tmp_path):
    case = Case(tmp_path, normalize={})
    case.env.step(np.array([0]))
    case.env.save(tmp_path / "vecnormalize.pkl")
    case.assert_refused("--vecnormalize FILE")
    VecNormalize(DummyVecEnv([lambda: Logged("offset")])).save(tmp_path / "other.pkl")
    case.assert_refused("normalises 3 values, but the agent takes 5", vecnormalize=tmp_path / "other.pkl")
    command = [sys.executable, ROOT / "examples/python/convert.py", tmp_path / "agent.zip", tmp_path / "policy"]
    run(*command, "--vecnormalize", tmp_path / "vecnormalize.pkl")
    case.assert_same_actions()


def test_the_zoos_config_gives_the_stack_the_statistics_and_the_wrappers(tmp_path):
    case = Case(tmp_path, "DQN", frames=2, normalize={})
    (tmp_path / "agent").mkdir()
    (tmp_path / "agent/config.yml").write_text("policy: MlpPolicy\nframe_stack: 2\n")
    case.assert_refused("not in the format")
    (tmp_path / "agent/config.yml").write_text(ZOO_CONFIG.format(frame_count=2, normalize="true"))
    case.assert_refused("trained under VecNormalize")
    case.env.save(tmp_path / "agent/vecnormalize.pkl")
    assert "the environment must apply wrappers.Smooth" in case.convert()
    case.assert_same_actions()


@pytest.mark.parametrize(("observations", "frames"), [("grey", 6), ("rgb", 2)])
def test_an_ambiguous_stack_is_asked_for(tmp_path, observations, frames):
    case = Case(tmp_path, observations=observations, frames=frames)
    case.assert_refused("6 grey frames or 2 RGB frames")
    for invalid_count in (0, -2, 4):
        case.assert_refused("--frames must be", frames=invalid_count)
    case.convert(frames=frames)
    case.assert_same_actions()


def test_the_layout_of_the_zoos_atari_agents_converts(tmp_path):
    def downgrade(data, state):
        for name in [name for name in state if name.startswith(("pi_", "vf_"))]:
            del state[name]
        for key in ("observation_space", "action_space"):
            pickled = base64.b64decode(data[key][":serialized:"])
            space = pickle.loads(pickled)
            vars(space)["shape"] = vars(space).pop("_shape")
            data[key] = serialize(space)

    case = Case(tmp_path, "A2C", "grey", frames=4)
    case.rewrite(downgrade)
    case.convert()
    case.assert_same_actions()


def test_shared_layers_convert(tmp_path):
    def share_first_layer(_, state):
        for part in ("weight", "bias"):
            state[f"mlp_extractor.shared_net.0.{part}"] = state[f"mlp_extractor.policy_net.0.{part}"]
            for name in ("policy_net", "value_net"):
                state[f"mlp_extractor.{name}.0.{part}"] = state.pop(f"mlp_extractor.{name}.2.{part}")

    case = Case(tmp_path)
    case.rewrite(share_first_layer)
    case.convert()
    case.assert_same_actions()


class OwnPolicy(ActorCriticPolicy):
    pass


class OwnExtractor(FlattenExtractor):
    pass


class ReLU(torch.nn.ReLU6):
    pass


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"policy": OwnPolicy}, "policy is convert_test.OwnPolicy"),
        ({"policy_kwargs": {"features_extractor_class": OwnExtractor}}, "OwnExtractor, expected"),
        ({"policy_kwargs": {"activation_fn": ReLU}}, "convert_test.ReLU, expected"),
        ({"policy_kwargs": {"activation_fn": lambda: torch.nn.ELU()}}, "user-defined class"),
        ({"observations": "rgb", "policy": "MlpPolicy"}, "MlpPolicy on images"),
        ({"observations": "rgb", "policy_kwargs": {"features_extractor_kwargs": {"features_dim": 8}}}, "NatureCNN"),
        ({"actions": "wide_box"}, "differs from the agent"),
    ],
)
def test_what_cannot_be_reproduced_is_refused(tmp_path, options, message):
    Case(tmp_path, **options).assert_refused(message)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda _, state: state["action_net.bias"].fill_(torch.nan), "NaN"),
        (lambda _, state: state.update({"mlp_extractor.policy_net.1.weight": torch.ones(64)}), "not part of"),
        (lambda _, state: state.pop("action_net.bias"), "damaged"),
        (lambda data, _: data.pop("action_space"), "damaged"),
    ],
)
def test_a_damaged_archive_is_refused(tmp_path, change, message):
    case = Case(tmp_path)
    case.rewrite(change)
    case.assert_refused(message)


def test_no_pickle_is_executed(tmp_path):
    class MakeDirectory:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "executed"),)

    case = Case(tmp_path)
    (tmp_path / "statistics.pkl").write_bytes(pickle.dumps(MakeDirectory()))
    case.assert_refused("not a file that VecNormalize", vecnormalize=tmp_path / "statistics.pkl")
    for key in ("action_space", "observation_space", "policy_kwargs", "policy_class"):
        case.rewrite(lambda data, _, key=key: data.update({key: serialize(MakeDirectory())}))
        case.assert_refused(".")
    for is_zip in (False, True):
        torch.save({"weight": MakeDirectory()}, tmp_path / "agent.zip", _use_new_zipfile_serialization=is_zip)
        case.assert_refused("weights alone")
    assert not (tmp_path / "executed").exists()
