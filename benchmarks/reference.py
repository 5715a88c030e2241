"""What each job of visor-bench should compute, from its exported inputs, by PyTorch in float64."""

import torch
from nets import Discriminator, DuelingQ, Generator, SequenceClassifier
from style_nets import StyleLosses, StyleNetwork
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.models import mobilenet_v3_small

Tensors = dict[str, Tensor]


def loaded(net: nn.Module, tensors: Tensors, prefix: str) -> nn.Module:
    net.load_state_dict({k.removeprefix(prefix + "."): v for k, v in tensors.items() if k.startswith(prefix + ".")})
    return net.to(tensors["result"])


def generator(tensors: Tensors, prefix: str) -> nn.Module:
    blocks = sum(k.startswith(prefix) and k.endswith("conv_block.1.weight") for k in tensors)
    return loaded(Generator(len(tensors[prefix + ".model.1.bias"]), blocks), tensors, prefix)


def goggles_losses(tensors: Tensors) -> Tensor:
    """Adversarial, cycle, identity (off), shift and discriminator; the shift is one down and two across."""
    frames = {name: tensors[name].permute(0, 3, 1, 2) for name in ("sim", "real")}
    total = torch.zeros_like(tensors["result"])
    for source, target in (("sim", "real"), ("real", "sim")):
        there, back = generator(tensors, "generator_from_" + source), generator(tensors, "generator_from_" + target)
        prefix = "discriminator_of_" + target
        critic = loaded(Discriminator(len(tensors[prefix + ".model.0.bias"])), tensors, prefix)
        x, shifted = frames[source][..., :-3, :-3], frames[source][..., 1:-2, 2:-1]
        made = there(x)
        total[0] += (critic(made) - 1).square().mean()
        total[1] += F.l1_loss(back(made), x)
        total[3] += F.mse_loss(made[..., 1:, 2:], there(shifted)[..., :-1, :-2])
        total[4] += ((critic(frames[target][..., :-3, :-3]) - 1).square().mean() + critic(made).square().mean()) / 2
    return total / 2


def style_network(tensors: Tensors) -> nn.Module:
    blocks = sum(k.startswith("network.res") and k.endswith("in1.weight") for k in tensors)
    return loaded(StyleNetwork(len(tensors["network.in1.weight"]), blocks), tensors, "network")


def style_losses(tensors: Tensors) -> Tensor:
    losses = StyleLosses("vgg19" if "loss.features.0.bias" in tensors else "resnet18").to(tensors["result"])
    losses.classifier.load_state_dict({k[5:]: v for k, v in tensors.items() if k.startswith("loss.")}, strict=False)
    losses.set_style(tensors["style"].permute(0, 3, 1, 2))
    frames = tensors["frames"].permute(0, 3, 1, 2)
    x, shifted = frames[..., :-1, :-2], frames[..., 1:, 2:]
    return losses(x, style_network(tensors)(torch.cat([x, shifted])))


def dqn_loss(tensors: Tensors) -> Tensor:
    """Before the first update, the target network is the online one."""
    q = loaded(DuelingQ(), tensors, "network")
    goal = tensors["rewards"] + tensors["discounts"] * q(tensors["then"].permute(0, 3, 1, 2)).amax(1, keepdim=True)
    return F.smooth_l1_loss(q(tensors["now"].permute(0, 3, 1, 2)).gather(1, tensors["actions"].long()), goal)


def supervised_loss(job: str, tensors: Tensors) -> Tensor:
    if job.startswith("mobilenet"):
        scores = loaded(mobilenet_v3_small(dropout=0), tensors, "network")(tensors["x"].permute(0, 3, 1, 2))
    else:
        scores = loaded(SequenceClassifier(tensors["network.head.weight"].size(1)), tensors, "network")(tensors["x"])
    return F.cross_entropy(scores.flatten(0, -2), tensors["labels"].long().flatten())


def is_update(job: str) -> bool:
    return job.startswith(("train", "style-train", "dqn-update", "mobilenet", "lstm"))


def load_inference_network(job: str, tensors: Tensors) -> nn.Module:
    if job.startswith("policy"):
        return loaded(DuelingQ(), tensors, "network")
    return style_network(tensors) if job.startswith("style") else generator(tensors, "network")


def to_channels_last(output: Tensor) -> Tensor:
    return output.permute(0, 2, 3, 1) if output.dim() == 4 else output


def expected(job: str, tensors: Tensors) -> Tensor:
    if job.startswith("train"):
        return goggles_losses(tensors)
    if job.startswith("style-train"):
        return style_losses(tensors)
    if job.startswith(("mobilenet", "lstm")):
        return supervised_loss(job, tensors)
    if job == "dqn-update":
        return dqn_loss(tensors)
    return to_channels_last(load_inference_network(job, tensors)(tensors["x"].permute(0, 3, 1, 2)))


@torch.no_grad()
def compute_relative_errors(job: str, exported: Tensors, device: str, results: list[Tensor]) -> list[float]:
    """|actual - expected| / |expected| of each result, in the Euclidean norm."""
    truth = expected(job, {name: value.to(device, torch.float64) for name, value in exported.items()})
    return [float((result.to(truth).reshape(truth.shape) - truth).norm() / truth.norm()) for result in results]
