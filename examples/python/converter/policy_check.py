"""Compares a written policy, run as visor runs it, with the agent, run as Stable-Baselines3 runs it."""

import torch
from torch import Tensor
from torch.nn import functional as F

from .agent import Agent, Layer, pop_layer, pop_layers
from .checkpoints import Metadata, Tensors
from .normalization import Normalization
from .policy import get_action_units

TOLERANCE = 1e-3  # relative to an action's magnitude, or to the range of the scores


def make_observations(agent: Agent, normalization: Normalization | None) -> Tensor:
    if agent.cnn:
        return (torch.rand(16, *agent.observation_shape) * torch.rand(16, 1, 1, 1) * 255).round()
    values = torch.randn(256, *agent.observation_shape) * torch.logspace(-1, 1, 256)[:, None]
    if normalization:
        values = torch.tensor(normalization.mean) + values / torch.tensor(normalization.scale)
    return values.float()


def run_cnn(cnn: Tensors, pixels: Tensor) -> Tensor:
    x = pixels / 255
    for name, stride in (("cnn.0", 4), ("cnn.2", 2), ("cnn.4", 1)):
        x = F.conv2d(x, cnn[f"{name}.weight"], cnn[f"{name}.bias"], stride).relu()
    return F.linear(x.flatten(1), cnn["linear.0.weight"], cnn["linear.0.bias"]).relu()


def run_layers(x: Tensor, hidden_layers: list[Layer], head: Layer, activation: str) -> Tensor:
    for layer in hidden_layers:
        x = F.linear(x, *layer)
        x = x.relu() if activation == "relu" else x.tanh()
    return F.linear(x, *head)


def run_agent(agent: Agent, normalization: Normalization | None, observations: Tensor) -> Tensor:
    """Actions for a box, and otherwise logits or Q values."""
    x = observations
    if normalization:
        # The observations and the mean are rounded alike, so a constant feature gives 0 in both precisions.
        mean_rounding = normalization.mean - normalization.mean.astype("float32")
        x = torch.tensor(normalization.apply(observations.numpy() + mean_rounding)).float()
    outputs = run_layers(run_cnn(agent.cnn, x) if agent.cnn else x, agent.hidden_layers, agent.head, agent.activation)
    if agent.actions.limits is None:
        return outputs
    low, high = agent.actions.limits
    return low + (outputs.tanh() + 1) / 2 * (high - low) if agent.squashes_actions else outputs.clamp(low, high)


def run_policy(tensors: Tensors, metadata: Metadata, observations: Tensor) -> Tensor:
    """Actions for a box, and otherwise one score per choice."""
    if metadata["trunk"] == "mnih":
        x = run_cnn(tensors, observations)
    else:
        clip = float(metadata.get("input_clip", "inf"))
        x = ((observations - tensors["input_mean"]) * tensors["input_scale"]).clamp(-clip, clip)
    state = dict(tensors)
    head = pop_layer(state, "advantage" if metadata["algorithm"] == "dqn" else "policy")
    outputs = run_layers(x, pop_layers(state, "trunk"), head, metadata.get("activation", "relu"))
    if metadata["actions"] == "discrete":
        return outputs
    limits = torch.stack([tensors["actions.low"], tensors["actions.high"]])
    centre, scale = get_action_units(limits)
    return (centre + scale * (outputs.tanh() if "output_activation" in metadata else outputs)).clamp(*limits)


def get_regret(agent: Agent, scores: Tensor, combinations: Tensor) -> Tensor:
    """How far the agent's score for each combination of choices is below its best."""
    counts = agent.actions.choice_counts
    if agent.actions.is_binary:
        scores = torch.stack([torch.zeros_like(scores), scores], 2).flatten(1)
    groups = zip(scores.split(counts, 1), torch.unravel_index(combinations, counts), strict=True)
    return torch.stack([group.amax(1) - group.gather(1, choice[:, None])[:, 0] for group, choice in groups]).sum(0)


def check_policy(agent: Agent, normalization: Normalization | None, tensors: Tensors, metadata: Metadata) -> None:
    observations = make_observations(agent, normalization)
    expected, actual = run_agent(agent, normalization, observations), run_policy(tensors, metadata, observations)
    if agent.actions.limits is None:
        errors, magnitude = get_regret(agent, expected, actual.argmax(1)), expected.max() - expected.min()
    else:
        low, high = agent.actions.limits
        errors, magnitude = (actual - expected).abs(), expected.abs().amax(0).maximum((high - low).clamp(max=1))
    if not (errors <= TOLERANCE * magnitude).all():
        raise ValueError(
            f"in float32, the converted policy differs from the agent by up to {float(errors.max()):.3g}; "
            "the action limits are too wide for the size of its actions"
        )
