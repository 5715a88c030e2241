"""What a Stable-Baselines3 agent computes. Whatever its archive does not fully describe is refused."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from .archive import Archive, Space
from .checkpoints import Tensors, check_shapes, make_layer_shapes
from .pickles import get_class_name

Layer = tuple[Tensor, Tensor]  # weight [outputs, inputs], bias [outputs]

# visor's limits.
MAX_FRAMES = 64
MAX_ACTIONS = 1 << 16

DQN_POLICIES = [f"stable_baselines3.dqn.policies.{name}" for name in ("DQNPolicy", "CnnPolicy")]
ACTOR_CRITIC_POLICIES = [f"stable_baselines3.common.policies.ActorCritic{name}" for name in ("Policy", "CnnPolicy")]
EXTRACTORS = [f"stable_baselines3.common.torch_layers.{name}" for name in ("FlattenExtractor", "NatureCNN")]
ACTIVATIONS = {"torch.nn.modules.activation.ReLU": "relu", "torch.nn.modules.activation.Tanh": "tanh"}
HANDLED_OPTIONS = {"activation_fn", "features_extractor_class", "normalize_images", "squash_output"}
# These show in the tensors' shapes, or do not affect a deterministic action.
IGNORED_OPTIONS = {
    *("net_arch", "features_extractor_kwargs", "share_features_extractor", "ortho_init", "log_std_init"),
    *("optimizer_class", "optimizer_kwargs", "use_sde", "sde_net_arch", "full_std", "use_expln"),
}
# Tensors that a deterministic action does not depend on, and copies of the features extractor.
IGNORED_TENSORS = ("q_net_target.", "sde_features_extractor.", "features_extractor.", "vf_features_extractor.")


@dataclass(frozen=True)
class Actions:
    """A box has `limits`. Otherwise an action is one choice from each group, whose sizes are `choice_counts`."""

    limits: Tensor | None = None  # float64 [2, values]
    choice_counts: tuple[int, ...] = ()
    is_binary: bool = False  # each group has one logit, for its choice 1

    def get_output_count(self) -> int:
        if self.limits is not None:
            return self.limits.shape[1]
        return len(self.choice_counts) if self.is_binary else sum(self.choice_counts)


@dataclass(frozen=True)
class Agent:
    """action = decode(head(hidden(cnn(observation))))"""

    archive: Archive
    is_dqn: bool
    observation_shape: tuple[int, ...]  # (channels, height, width) with a CNN, and otherwise (values,)
    actions: Actions
    cnn: Tensors  # NatureCNN's, or empty
    hidden_layers: list[Layer]
    head: Layer
    value_layers: list[Layer]  # on the CNN's output, or on the observation
    activation: str
    squashes_actions: bool
    log_std: Tensor | None


def read_options(archive: Archive) -> dict[str, Any]:
    options = archive.get_value("policy_kwargs")
    if unknown := sorted(options.keys() - HANDLED_OPTIONS - IGNORED_OPTIONS):
        raise ValueError(f"policy_kwargs has the unsupported option '{unknown[0]}'")
    for key, supported in (("features_extractor_class", EXTRACTORS), ("activation_fn", ACTIVATIONS)):
        if key in options and get_class_name(options[key]) not in supported:
            expected = " or ".join(name.rpartition(".")[2] for name in supported)
            raise ValueError(f"{key} is {get_class_name(options[key])}, expected {expected}")
    return options


def read_observation_shape(space: Space, has_cnn: bool, normalizes_images: bool) -> tuple[int, ...]:
    if space.kind == "Discrete" and space.starts_at_zero():
        return (int(space.get_array("n")),)  # one-hot
    if space.kind != "Box":
        raise ValueError(f"observations are a {space.kind}; expected a Box, or a Discrete that starts at 0")
    shape, low, high = space.get_shape(), space.get_array("low"), space.get_array("high")
    is_image = len(shape) == 3 and low.dtype == "uint8" and (low == 0).all() and (high == 255).all()
    if has_cnn and not (is_image and normalizes_images):
        raise ValueError("a CnnPolicy must take uint8 images in 0..255, with normalize_images=True")
    if is_image and not has_cnn:
        raise ValueError("an MlpPolicy on images is not supported")
    return shape if has_cnn else (math.prod(shape),)


def read_actions(space: Space) -> Actions:
    if space.kind == "Box" and space.get_array("low").dtype.kind == "f":
        return Actions(torch.stack([torch.tensor(space.get_array(end)).double().ravel() for end in ("low", "high")]))
    if space.kind not in ("Discrete", "MultiDiscrete", "MultiBinary") or not space.starts_at_zero():
        raise ValueError(f"actions are a {space.kind}; expected a Box of floats, or choices that start at 0")
    if space.kind == "MultiBinary":
        counts = (2,) * math.prod(space.get_shape())
    else:
        counts = tuple(space.get_array("n" if space.kind == "Discrete" else "nvec").ravel().tolist())
    if math.prod(counts) > MAX_ACTIONS:
        raise ValueError(f"{math.prod(counts)} combinations of choices exceed MAX_ACTIONS={MAX_ACTIONS}")
    return Actions(None, counts, space.kind == "MultiBinary")


def pop_prefixed(state: Tensors, prefix: str) -> Tensors:
    return {name.removeprefix(prefix): state.pop(name) for name in list(state) if name.startswith(prefix)}


def pop_layer(state: Tensors, name: str) -> Layer:
    return state.pop(f"{name}.weight"), state.pop(f"{name}.bias")


def pop_layers(state: Tensors, name: str) -> list[Layer]:
    """The Linear layers of a Sequential that alternates them with activations."""
    layers: list[Layer] = []
    while f"{name}.{2 * len(layers)}.weight" in state:
        layers.append(pop_layer(state, f"{name}.{2 * len(layers)}"))
    return layers


def check_cnn(cnn: Tensors, observation_shape: tuple[int, ...]) -> None:
    channels, *sides = observation_shape
    cell_count = math.prod(((side - 8) // 4 - 3) // 2 - 1 for side in sides)
    expected = make_layer_shapes("cnn.0", 32, channels, 8, 8) | make_layer_shapes("cnn.2", 64, 32, 4, 4)
    expected |= make_layer_shapes("cnn.4", 64, 64, 3, 3) | make_layer_shapes("linear.0", 512, 64 * cell_count)
    check_shapes(cnn, expected, "the standard NatureCNN")


def check_layers(layers: list[Layer], input_count: int, output_count: int) -> None:
    for weight, bias in layers:
        if bias.dim() != 1 or len(bias) == 0 or weight.shape != (len(bias), input_count):
            raise ValueError(f"a layer of shape {tuple(weight.shape)} cannot take {input_count} inputs")
        input_count = len(bias)
    if input_count != output_count:
        raise ValueError(f"the network has {input_count} outputs, but the action space needs {output_count}")


def read_agent(path: Path) -> Agent:
    archive = Archive(path)
    policy_class = get_class_name(archive.get_value("policy_class"))
    if policy_class not in DQN_POLICIES + ACTOR_CRITIC_POLICIES:
        raise ValueError(
            f"the policy is {policy_class}; only the MlpPolicy and CnnPolicy of PPO, A2C and DQN are supported, "
            "since another class's code may compute anything from these weights"
        )
    is_dqn, options, state = policy_class in DQN_POLICIES, read_options(archive), dict(archive.weights)
    if is_dqn:
        cnn = pop_prefixed(state, "q_net.features_extractor.")
        layers, value_layers = pop_layers(state, "q_net.q_net"), []
    else:
        # Before version 1.7 there was one extractor, and before 1.8 net_arch could start with shared layers.
        cnn = pop_prefixed(state, "pi_features_extractor.") or pop_prefixed(state, "features_extractor.")
        shared = pop_layers(state, "mlp_extractor.shared_net")
        layers = [*shared, *pop_layers(state, "mlp_extractor.policy_net"), pop_layer(state, "action_net")]
        value_layers = [*shared, *pop_layers(state, "mlp_extractor.value_net"), pop_layer(state, "value_net")]
    log_std = state.pop("log_std", None)
    if unexpected := [name for name in state if not name.startswith(IGNORED_TENSORS)]:
        raise ValueError(f"tensor '{unexpected[0]}' is not part of a standard policy")

    normalizes_images = options.get("normalize_images", True)
    shape = read_observation_shape(archive.get_space("observation_space"), bool(cnn), normalizes_images)
    actions = read_actions(archive.get_space("action_space"))
    if cnn:
        check_cnn(cnn, shape)
        if len(layers) > 1:
            raise ValueError("a CnnPolicy with hidden layers in net_arch is not supported")
    check_layers(layers, 512 if cnn else shape[0], actions.get_output_count())
    if options.get("squash_output") and not archive.get_value("use_sde"):
        raise ValueError("squash_output without use_sde is not supported")
    default_activation = "relu" if is_dqn else "tanh"
    return Agent(
        archive=archive,
        is_dqn=is_dqn,
        observation_shape=shape,
        actions=actions,
        cnn=cnn,
        hidden_layers=layers[:-1],
        head=layers[-1],
        value_layers=value_layers if options.get("share_features_extractor", True) or not cnn else [],
        activation=ACTIVATIONS.get(get_class_name(options.get("activation_fn")), default_activation),
        squashes_actions=bool(options.get("squash_output")),
        log_std=log_std,
    )


def get_frame_count(agent: Agent, stated_count: int | None) -> int:
    """The frames in an observation. The archive records only their total depth."""
    depth = agent.observation_shape[0]
    if stated_count is None and agent.cnn and depth > 3 and depth % 3 == 0:
        raise ValueError(
            f"{depth} channels may be {depth} grey frames or {depth // 3} RGB frames; say how many with --frames"
        )
    default_count = depth if agent.cnn and depth != 3 else 1
    count = default_count if stated_count is None else stated_count
    if not 1 <= count <= MAX_FRAMES or depth % count != 0:
        raise ValueError(f"--frames must be 1 to {MAX_FRAMES} and divide the {depth} channels or values, got {count}")
    return count
