"""An agent as the tensors and metadata of a visor policy."""

import itertools

import torch
from torch import Tensor

from .agent import Actions, Agent, Layer
from .checkpoints import Metadata, Tensors
from .normalization import Normalization

UNBOUNDED = torch.finfo(torch.float32).max


def name_layer(name: str, layer: Layer) -> Tensors:
    return {f"{name}.weight": layer[0], f"{name}.bias": layer[1]}


def name_layers(name: str, layers: list[Layer]) -> Tensors:
    tensors: Tensors = {}
    for index, layer in enumerate(layers):
        tensors |= name_layer(f"{name}.{2 * index}", layer)
    return tensors


def make_layer(input_count: int, output_count: int, gain: float = 1) -> Layer:
    return gain * torch.randn(output_count, input_count) / input_count**0.5, torch.zeros(output_count)


def make_value_layers(agent: Agent) -> list[Layer]:
    """Acting needs no value. Where the agent's value network does not fit visor's, a new one gives zero."""
    feature_count = agent.head[0].shape[1]
    if agent.is_dqn:
        return [make_layer(feature_count, 64), make_layer(64, 64), make_layer(64, 1, gain=0)]
    layers = [*agent.hidden_layers, make_layer(feature_count, 1, gain=0)]
    fits = [weight.shape for weight, _ in agent.value_layers] == [weight.shape for weight, _ in layers]
    return agent.value_layers if fits else layers


def get_action_units(limits: Tensor) -> tuple[Tensor, Tensor]:
    """visor's action is centre + scale * output, so that an output of -1..1 spans a bounded range."""
    low, high = limits
    is_bounded = (low > -UNBOUNDED) & (high < UNBOUNDED)
    return torch.where(is_bounded, low / 2 + high / 2, 0), torch.where(is_bounded, high / 2 - low / 2, 1)


def make_box_head(agent: Agent, limits: Tensor, log_std: Tensor) -> Tensors:
    weight, bias = agent.head
    limits = limits.clamp(-UNBOUNDED, UNBOUNDED).float().double()
    if log_std.dim() == 2:
        # gSDE's variance is sum_i (feature_i sigma_ij)^2. visor's does not depend on the state: feature_i^2 = 1/4.
        log_std = (0.5 * torch.logsumexp(2 * log_std, 0) - torch.tensor(2.0).log()).expand(len(bias))
    if not agent.squashes_actions:
        centre, scale = get_action_units(limits)
        scale = torch.where(scale > 0, scale, 1)
        weight, bias, log_std = weight / scale[:, None], (bias - centre) / scale, log_std - scale.log()
    tensors = {"log_std": log_std, "actions.low": limits[0], "actions.high": limits[1]}
    return tensors | name_layer("policy", (weight, bias))


def make_choice_head(head: Layer, actions: Actions) -> Layer:
    """One logit per combination of choices, the last group varying fastest: the sum of the chosen logits."""
    if len(actions.choice_counts) == 1 and not actions.is_binary:
        return head
    choices = torch.tensor(list(itertools.product(*map(range, actions.choice_counts))))
    if not actions.is_binary:
        groups = [torch.eye(count)[choices[:, index]] for index, count in enumerate(actions.choice_counts)]
        choices = torch.cat(groups, 1)
    return choices.double() @ head[0].double(), choices.double() @ head[1].double()


def describe_observations(agent: Agent, frame_count: int) -> dict[str, object]:
    depth, height, width = agent.observation_shape if agent.cnn else (agent.observation_shape[0], 0, 0)
    sizes = {"height": height, "width": width, "channels": depth} if agent.cnn else {"size": depth}
    return {
        "observations": "pixels" if agent.cnn else "box",
        **{f"observations.{axis}": size for axis, size in sizes.items()},
        "observations.frames": frame_count,
        "preprocessing.channels": "grey" if agent.cnn and depth == frame_count else "all",
        "preprocessing.height": height,
        "preprocessing.width": width,
        "preprocessing.frames": frame_count,
    }


def make_policy(agent: Agent, normalization: Normalization | None, frame_count: int) -> tuple[Tensors, Metadata]:
    """A2C's policy is PPO's. DQN's Q values become the advantages over a value of zero, which keeps the best action."""
    tensors = agent.cnn | name_layers("trunk", agent.hidden_layers) | name_layers("value", make_value_layers(agent))
    head_name = "advantage" if agent.is_dqn else "policy"
    if agent.actions.limits is None:
        tensors |= name_layer(head_name, make_choice_head(agent.head, agent.actions))
    elif agent.log_std is None:
        raise ValueError("the actions are a Box, but tensor 'log_std' is missing")
    else:
        tensors |= make_box_head(agent, agent.actions.limits, agent.log_std)
    metadata = describe_observations(agent, frame_count) | {
        "visor.kind": "policy",
        "algorithm": "dqn" if agent.is_dqn else "ppo",
        "trunk": "mnih" if agent.cnn else "mlp",
        "actions": "discrete" if agent.actions.limits is None else "box",
        "actions.size": len(tensors[f"{head_name}.bias"]),
    }
    if agent.squashes_actions:
        metadata["output_activation"] = "tanh"
    if not agent.cnn:
        metadata["activation"] = agent.activation
        shape = agent.observation_shape
        tensors["input_mean"] = torch.tensor(normalization.mean) if normalization else torch.zeros(shape)
        tensors["input_scale"] = torch.tensor(normalization.scale) if normalization else torch.ones(shape)
    if normalization and normalization.clip < UNBOUNDED:
        metadata["input_clip"] = normalization.clip
    return tensors, {key: str(value) for key, value in metadata.items()}
