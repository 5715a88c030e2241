"""VecNormalize's statistics, which are in a file of their own."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .agent import Agent
from .pickles import Record, decode_array, load_records
from .zoo import ZooRun

VECNORMALIZE_CLASS = "stable_baselines3.common.vec_env.vec_normalize.VecNormalize"
MAX_RESOLUTION = 0.1  # the rounding error of a float32 observation, in standard deviations


@dataclass(frozen=True)
class Normalization:
    path: Path
    mean: Any  # float64 [values]
    scale: Any  # 1 / sqrt(variance + epsilon)
    clip: float

    def apply(self, observations: Any) -> Any:
        return np.clip((observations - self.mean) * self.scale, -self.clip, self.clip)


def load_fields(path: Path) -> dict[str, Any]:
    record = load_records(path.read_bytes(), str(path))
    if not isinstance(record, Record) or record.qualified_name != VECNORMALIZE_CLASS:
        raise ValueError(f"{path} is not a file that VecNormalize.save() wrote")
    return record.state


def read_normalization(path: Path, agent: Agent) -> Normalization | None:
    """None if only the rewards were normalised."""
    fields = load_fields(path)
    if not fields["norm_obs"]:
        return None
    if agent.cnn or not isinstance(fields["obs_rms"], Record):
        raise ValueError(f"{path} normalises images or a Dict, which is not supported")
    mean, variance = (decode_array(fields["obs_rms"].state[key]).astype(float).ravel() for key in ("mean", "var"))
    if mean.shape != agent.observation_shape:
        raise ValueError(
            f"{path} normalises {mean.size} values, but the agent takes {agent.observation_shape[0]}: it is another "
            "agent's, or VecFrameStack was applied after VecNormalize, which is not supported"
        )
    epsilon, clip = (float(decode_array(fields[key])) for key in ("epsilon", "clip_obs"))
    if not (clip > 0 and (variance + epsilon > 0).all()):
        raise ValueError(f"{path} must have a positive clip_obs and positive variances")
    scale = 1 / np.sqrt(variance + epsilon)
    if (resolution := np.abs(mean) * scale * 2.0**-24).max() > MAX_RESOLUTION:
        index = resolution.argmax()
        raise ValueError(
            f"observation {index} has mean {mean[index]:g} and deviation {1 / scale[index]:g}, "
            "which visor's float32 inputs cannot resolve"
        )
    return Normalization(path, mean, scale, clip)


def is_saved_with_agent(path: Path, agent: Agent) -> bool:
    """Whether the file's last observation, once normalised, is the archive's."""
    expected = agent.archive.get_array("_last_obs")
    try:
        actual = decode_array(load_fields(path)["old_obs"])
        normalization = read_normalization(path, agent)
    except ValueError:
        return False
    if expected is None or actual.shape != expected.shape:
        return False
    if normalization:
        actual = normalization.apply(actual.reshape(len(actual), -1))
    return bool(np.allclose(actual.ravel(), expected.ravel(), rtol=0, atol=1e-5))


def estimate_input_rms(agent: Agent) -> Any:
    """From Adam's second moments for the first layer: dW_ij = d_i x_j and db_i = d_i, so their ratio is about
    E[x_j^2]. None before the first update."""
    moments = [state["exp_avg_sq"] for state in agent.archive.load_optimizer_states()[:2] if "exp_avg_sq" in state]
    return (moments[0].sum(0) / moments[1].sum()).sqrt().numpy() if moments else None


def shows_vecnormalize(agent: Agent) -> bool:
    raw, inputs = agent.archive.get_array("_last_original_obs"), agent.archive.get_array("_last_obs")
    if raw is None or (inputs is not None and inputs.dtype.kind != "f"):
        return False
    if not agent.is_dqn:
        return True
    # DQN stores a raw observation with or without VecNormalize, so look for inputs that cannot be raw.
    space = agent.archive.get_space("observation_space")
    if inputs is None or agent.cnn or space.kind != "Box":
        return False
    low, high = space.get_array("low").astype(float), space.get_array("high").astype(float)
    raw_is_inside, inputs_are_inside = (((low <= x) & (x <= high)).all() for x in (raw, inputs))
    if raw.dtype != inputs.dtype or (raw_is_inside and not inputs_are_inside):
        return True
    rms = estimate_input_rms(agent)
    if rms is None:
        return False
    rms = rms.reshape(low.shape)
    raw_is_typical, inputs_are_typical = ((np.abs(x) <= 10 * rms).all() for x in (raw, inputs))
    exceeds_space = raw_is_inside and (rms > 1.5 * np.maximum(-low, high)).any()
    return bool(exceeds_space or (inputs_are_typical and not raw_is_typical))


def find_normalization(source: Path, agent: Agent, zoo_run: ZooRun) -> Normalization | None:
    """Uses a file only if it is known to be this agent's, and refuses an agent that may need another."""
    candidates = sorted(path for path in source.parent.glob("*.pkl") if "norm" in path.name.lower())
    for path in candidates:
        if is_saved_with_agent(path, agent):
            return read_normalization(path, agent)
    if zoo_run.statistics_path and zoo_run.statistics_path.exists():
        return read_normalization(zoo_run.statistics_path, agent)
    if agent.is_dqn and zoo_run.has_config and not zoo_run.statistics_path:
        return None
    if zoo_run.statistics_path or shows_vecnormalize(agent):
        reason = "the agent was trained under VecNormalize"
    elif candidates and not agent.cnn and (agent.is_dqn or agent.archive.get_value("_last_obs") is None):
        reason = f"the archive does not say whether {candidates[0].name} is its VecNormalize file"
    else:
        return None
    raise ValueError(
        f"{reason}; pass its statistics with --vecnormalize FILE, or --no-vecnormalize if it read raw observations"
    )
