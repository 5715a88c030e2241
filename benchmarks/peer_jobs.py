"""The jobs of jobs.hpp, stated for the peers. A job takes a mode and returns a function that does one step."""

import argparse
import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import ParamSpec, TypeVar

import torch
import torch._inductor.config
from engines import Step, engine_step, list_engines
from nets import Discriminator, DuelingQ, Generator, SequenceClassifier
from style_nets import StyleLosses, StyleNetwork
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.models import mobilenet_v3_small

Arguments = ParamSpec("Arguments")
Output = TypeVar("Output")


def remove_biases_before_norms(net: nn.Module) -> None:
    """An instance norm subtracts its input's mean, so visor never adds these biases."""
    for parent in net.modules():
        for layer, next_layer in pairwise(parent.children()):
            if isinstance(next_layer, nn.InstanceNorm2d):
                getattr(layer, "conv2d", layer).bias = None


@dataclass(frozen=True)
class Mode:
    """One way of running a peer. A peer's figure is that of its fastest mode."""

    peer: str = "pytorch"
    device: str = "cpu"
    precision: str = "fp32"
    channels_last: bool = False
    group_norm: bool = False
    compiled: bool = False
    graph: bool = False  # the whole step is one CUDA graph

    @property
    def name(self) -> str:
        if self.peer != "pytorch":
            return self.peer
        words = ["pytorch", "compile" if self.compiled else "eager", "nhwc" if self.channels_last else "nchw"]
        return "-".join(words + ["groupnorm"] * self.group_norm + ["graph"] * self.graph)

    def place(self, x: Tensor) -> Tensor:
        return x.to(self.device, memory_format=torch.channels_last if self.channels_last else torch.contiguous_format)

    def prepare(self, net: nn.Module) -> nn.Module:
        """Changes the network in place."""
        remove_biases_before_norms(net)
        for parent in list(net.modules()) if self.group_norm else []:
            for name, child in parent.named_children():
                if isinstance(child, nn.InstanceNorm2d):  # the same maths, by a kernel that keeps the layout
                    setattr(parent, name, nn.GroupNorm(child.num_features, child.num_features, affine=child.affine))
        net.to(self.device)
        if self.channels_last:
            net.to(memory_format=torch.channels_last)
        return net

    def compile(self, function: Callable[Arguments, Output]) -> Callable[Arguments, Output]:
        return torch.compile(function, dynamic=False) if self.compiled else function

    def adam(self, nets: list[nn.Module], lr: float, beta1: float = 0.9) -> torch.optim.Adam:
        return torch.optim.Adam(nn.ModuleList(nets).parameters(), lr, (beta1, 0.999), fused=True, capturable=self.graph)


def inference(net: nn.Module, x: Tensor, mode: Mode) -> Step:
    net.eval().requires_grad_(False)
    mode.prepare(net)
    if mode.peer != "pytorch":
        return engine_step(mode.peer, net, x, mode.precision)
    torch._inductor.config.freezing = True
    dtype = torch.bfloat16 if mode.precision == "bf16" else torch.float32
    model, image = mode.compile(net), mode.place(x).to(dtype)
    net.to(dtype)
    return torch.no_grad()(lambda: model(image))


def goggles_step(width: int, blocks: int, size: int, mode: Mode) -> Step:
    """One update of both generators (adversarial, cycle and shift losses) and both discriminators.

    As in visor, a frame and its shifted copy are one batch, and so are a discriminator's real and generated frames.
    """
    generators = [mode.prepare(Generator(width, blocks)) for _ in range(2)]
    discriminators = [mode.prepare(Discriminator(width)) for _ in range(2)]
    generator_adam, discriminator_adam = mode.adam(generators, 2e-4, 0.5), mode.adam(discriminators, 2e-4, 0.5)
    frames = [mode.place(torch.rand(1, 3, size + 3, size + 3) * 2 - 1) for _ in range(2)]

    @mode.compile
    def compute_generator_loss(
        generator: nn.Module, inverse: nn.Module, discriminator: nn.Module, frame: Tensor
    ) -> tuple[Tensor, Tensor]:
        x, shifted = frame[..., :size, :size], frame[..., 1 : size + 1, 2 : size + 2]
        y, shifted_y = generator(mode.place(torch.cat([x, shifted]))).chunk(2)
        adversarial = (discriminator(y) - 1).square().mean()
        shift = F.mse_loss(y[..., 1:, 2:], shifted_y[..., :-1, :-2])
        return adversarial + 10 * F.l1_loss(inverse(y), x) + 10 * shift, y.detach()

    @mode.compile
    def compute_discriminator_loss(discriminator: nn.Module, frame: Tensor, generated: Tensor) -> Tensor:
        scores = discriminator(mode.place(torch.cat([frame[..., :size, :size], generated])))
        return ((scores[:1] - 1).square().mean() + scores[1:].square().mean()) / 2

    def step() -> None:
        nn.ModuleList(discriminators).requires_grad_(False)
        generator_adam.zero_grad()
        generated = []
        for i in (0, 1):
            loss, y = compute_generator_loss(generators[i], generators[1 - i], discriminators[i], frames[i])
            torch.autograd.backward(loss)
            generated.append(y)
        generator_adam.step()
        nn.ModuleList(discriminators).requires_grad_(True)
        discriminator_adam.zero_grad()
        for i in (0, 1):
            torch.autograd.backward(compute_discriminator_loss(discriminators[i], frames[1 - i], generated[i]))
        discriminator_adam.step()

    return step


def style_step(width: int, blocks: int, batch: int, size: int, loss_network: str, mode: Mode) -> Step:
    """One update with the content, style, total-variation and shift losses."""
    net, losses = StyleNetwork(width, blocks), StyleLosses(loss_network)
    losses.fold_norms()
    losses.set_style(torch.rand(1, 3, 256, 256) * 2 - 1)
    mode.prepare(losses)
    adam = mode.adam([mode.prepare(net)], 1e-3)
    frames = mode.place(torch.rand(2 * batch, 3, size, size) * 2 - 1)
    weights = torch.tensor([1, 3, 0.2, 15], device=mode.device)

    @mode.compile
    def compute_loss() -> Tensor:
        return losses(frames[:batch], net(frames)) @ weights

    def step() -> None:
        adam.zero_grad()
        torch.autograd.backward(compute_loss())
        nn.utils.clip_grad_norm_(net.parameters(), 1)
        adam.step()

    return step


def dqn_update(mode: Mode) -> Step:
    """One double-Q update on a batch of 128 stacks of four 80x60 frames, which is on the device already."""
    net = DuelingQ()
    target, online = mode.prepare(copy.deepcopy(net)), mode.prepare(net)
    adam = mode.adam([net], 5e-4)
    frames = [mode.place(torch.randint(0, 256, (128, 4, 60, 80), dtype=torch.uint8)) for _ in range(2)]
    action, reward = torch.randint(0, 4, (128, 1), device=mode.device), torch.rand(128, 1, device=mode.device)

    @mode.compile
    def compute_loss() -> Tensor:
        now, then = (f / 255 for f in frames)
        chosen = online(now).gather(1, action)
        with torch.no_grad():
            goal = reward + 0.99 * target(then).gather(1, online(then).argmax(1, keepdim=True))
        return F.smooth_l1_loss(chosen, goal)

    def step() -> None:
        adam.zero_grad()
        torch.autograd.backward(compute_loss())
        nn.utils.clip_grad_norm_(net.parameters(), 10)
        adam.step()

    return step


def supervised_step(net: nn.Module, x: Tensor, label_shape: tuple[int, ...], mode: Mode) -> Step:
    """Cross-entropy, its gradients, and AdamW."""
    optimizer = torch.optim.AdamW(mode.prepare(net).parameters(), fused=True, capturable=mode.graph)
    x = mode.place(x) if x.dim() == 4 else x.to(mode.device)
    labels = torch.randint(10, label_shape, device=mode.device).flatten()

    @mode.compile
    def compute_loss() -> Tensor:
        return F.cross_entropy(net(x).flatten(0, -2), labels)

    def step() -> None:
        optimizer.zero_grad()
        torch.autograd.backward(compute_loss())
        optimizer.step()

    return step


def sb3_learning(algorithm: str, pixels: bool, mode: Mode) -> Step:
    """2,048 environment steps, with all their updates."""
    import gymnasium
    import stable_baselines3 as sb3

    class FreeFrames(gymnasium.Env):
        observation_space = gymnasium.spaces.Box(0, 255, (4, 60, 80), "uint8")
        action_space = gymnasium.spaces.Discrete(4)
        frame, steps = observation_space.sample(), 0

        def reset(self, **_: object) -> tuple[object, ...]:
            return self.frame, {}

        def step(self, action: int) -> tuple[object, ...]:
            self.steps += 1
            return self.frame, float(action == 0), self.steps % 30 == 0, False, {}

    if mode.peer.endswith("1-thread"):
        torch.set_num_threads(1)
    policy, env = ("CnnPolicy", FreeFrames()) if pixels else ("MlpPolicy", "CartPole-v1")
    if algorithm == "dqn":
        agent = sb3.DQN(policy, env, batch_size=128, buffer_size=50_000, learning_starts=128, device="cpu")
    else:
        agent = sb3.PPO(policy, env, n_steps=128, batch_size=32, n_epochs=4, device="cpu")
    return lambda: agent.learn(2048, reset_num_timesteps=False)


INFERENCE: dict[str, Callable[[Mode], Step]] = {
    "generator-256": lambda m: inference(Generator(), torch.rand(1, 3, 256, 256), m),
    "generator-640x360": lambda m: inference(Generator(), torch.rand(1, 3, 360, 640), m),
    "generator-small-160x120": lambda m: inference(Generator(16, 4), torch.rand(1, 3, 120, 160), m),
    "style-640x360": lambda m: inference(StyleNetwork(), torch.rand(1, 3, 360, 640), m),
    "policy-80x60": lambda m: inference(DuelingQ(), torch.rand(1, 4, 60, 80), m),
}
TRAINING: dict[str, Callable[[Mode], Step]] = {
    "train-256": lambda m: goggles_step(64, 9, 256, m),
    "train-small-64": lambda m: goggles_step(16, 4, 64, m),
    "style-train-256": lambda m: style_step(32, 5, 4, 256, "vgg19", m),
    "style-train-small-128": lambda m: style_step(16, 3, 2, 128, "resnet18", m),
    "dqn-update": dqn_update,
    "mobilenet-train-224": lambda m: supervised_step(
        mobilenet_v3_small(dropout=0), torch.randn(32, 3, 224, 224), (32,), m
    ),
    "lstm-train-256": lambda m: supervised_step(SequenceClassifier(256), torch.randn(64, 32, 64), (64, 32), m),
    "lstm-train-64": lambda m: supervised_step(SequenceClassifier(64), torch.randn(64, 32, 64), (64, 32), m),
}
LEARNING: dict[str, Callable[[Mode], Step]] = {
    "dqn-pixels-2048": lambda m: sb3_learning("dqn", True, m),
    "ppo-pixels-2048": lambda m: sb3_learning("ppo", True, m),
    "ppo-cartpole-2048": lambda m: sb3_learning("ppo", False, m),
}
JOBS = INFERENCE | TRAINING | LEARNING


def step_of(job: str, mode: Mode) -> Step:
    """Training in bf16 keeps fp32 weights, as visor does."""
    step = JOBS[job](mode)
    return torch.autocast(mode.device, torch.bfloat16)(step) if job in TRAINING and mode.precision == "bf16" else step


def jobs_on(device: str, precision: str = "fp32") -> list[str]:
    return list(
        INFERENCE if precision == "int8" else JOBS if (device, precision) == ("cpu", "fp32") else INFERENCE | TRAINING
    )


def modes_of(job: str, args: argparse.Namespace) -> list[Mode]:
    if job in LEARNING:
        return [Mode("stable-baselines3")] + [Mode("stable-baselines3-1-thread")] * ("pixels" not in job)
    plain = Mode(device=args.device, precision=args.precision)
    modes = [plain, replace(plain, channels_last=True)]
    if job.startswith(("generator", "train", "style")):
        modes.append(replace(plain, channels_last=True, group_norm=True))
    if args.device == "cuda":
        modes += [replace(mode, graph=True) for mode in modes]
    if args.compile:
        modes.append(replace(plain, channels_last=True, compiled=True, graph=args.device == "cuda"))
    if args.device == "cuda" or job in TRAINING:
        return modes
    engines = ["openvino"] if args.avx2 else list_engines(args.precision)  # the others cannot be held to AVX2
    return modes * (args.precision != "int8") + [replace(plain, peer=engine) for engine in engines]
