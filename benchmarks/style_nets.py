"""PyTorch statements of the style network and its losses. The classifiers are torchvision's own."""

import torch
import torchvision
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_conv_bn_eval


class Conv(nn.Module):
    def __init__(self, src: int, dst: int, kernel: int = 3, stride: int = 1) -> None:
        super().__init__()
        self.conv2d = nn.Conv2d(src, dst, kernel, stride, kernel // 2, padding_mode="reflect")

    def forward(self, x: Tensor) -> Tensor:
        return self.conv2d(x)


def norm(channels: int) -> nn.Module:
    return nn.InstanceNorm2d(channels, affine=True)


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv1, self.in1, self.conv2, self.in2 = Conv(width, width), norm(width), Conv(width, width), norm(width)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.in2(self.conv2(F.relu(self.in1(self.conv1(x)))))


class StyleNetwork(nn.Sequential):
    """Johnson's network, with the parameter names of pytorch/examples' checkpoints."""

    def __init__(self, width: int = 32, blocks: int = 5) -> None:
        super().__init__()

        def add(name: str, number: int, conv: Conv) -> None:
            self.add_module(name, conv)
            self.add_module(f"in{number}", norm(conv.conv2d.out_channels))
            self.add_module(f"relu{number}", nn.ReLU())

        add("conv1", 1, Conv(3, width, 9))
        add("conv2", 2, Conv(width, 2 * width, stride=2))
        add("conv3", 3, Conv(2 * width, 4 * width, stride=2))
        for number in range(1, blocks + 1):
            self.add_module(f"res{number}", Block(4 * width))
        for number, channels in ((1, 2 * width), (2, width)):
            self.add_module(f"double{number}", nn.Upsample(scale_factor=2))
            add(f"deconv{number}", 3 + number, Conv(2 * channels, channels))
        self.add_module("deconv3", Conv(width, 3, 9))


def gram(x: Tensor) -> Tensor:
    rows = x.flatten(2)
    return rows @ rows.mT / rows.shape[2]


def relative_error(found: Tensor, wanted: Tensor) -> Tensor:
    return (found - wanted).square().mean() / wanted.square().mean()


def opponent_colours(x: Tensor) -> Tensor:
    red, green, blue = x.unbind(1)
    return torch.stack([0.577 * (red + green + blue), 0.707 * (red - blue), 0.408 * (2 * green - red - blue)], 1)


class StyleLosses(nn.Module):
    """For images in [-1, 1]."""

    def __init__(self, classifier: str) -> None:
        super().__init__()
        self.classifier = torchvision.models.get_model(classifier).eval().requires_grad_(False)
        self.classifier.classifier = None  # VGG's is large, and unused
        self.register_buffer("centre", torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1) * 2 - 1)
        self.register_buffer("spread", torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1) * 2)

    def fold_norms(self) -> None:
        for parent in list(self.classifier.modules()):
            children = list(parent.named_children())
            for (conv_name, conv), (norm_name, after) in zip(children, children[1:], strict=False):  # noqa: RUF007
                if isinstance(after, nn.BatchNorm2d):
                    setattr(parent, conv_name, fuse_conv_bn_eval(conv, after))
                    setattr(parent, norm_name, nn.Identity())

    def features(self, x: Tensor, count: int = 4) -> list[Tensor]:
        c = self.classifier
        if hasattr(c, "features"):
            layers = list(c.features)
            stages = [layers[:4], layers[4:9], layers[9:14], layers[14:23]]
        else:
            stages = [[c.conv1, c.bn1, c.relu], [c.maxpool, c.layer1], [c.layer2], [c.layer3]]
        x, taps = (x - self.centre) / self.spread, []
        for stage in stages[:count]:
            for layer in stage:
                x = layer(x)
            taps.append(x)
        return taps

    def grams(self, maps: list[Tensor]) -> list[Tensor]:
        """Of the four taps, and then the colours."""
        scaled = [(x - getattr(self, f"mean{k}")) * getattr(self, f"scale{k}") for k, x in enumerate(maps)]
        scaled[4] = F.pad(scaled[4], (0, 0, 0, 0, 0, 1), value=1)
        return [gram(x) for x in scaled]

    def set_style(self, picture: Tensor) -> None:
        maps = [*self.features(picture), opponent_colours(picture)]
        for k, x in enumerate(maps):
            variance, mean = torch.var_mean(x[0], (1, 2), keepdim=True)
            self.register_buffer(f"mean{k}", mean)
            self.register_buffer(f"scale{k}", (variance + (0.003 if k == 4 else 0.1 * variance.mean() + 1e-6)).rsqrt())
        for k, wanted in enumerate(self.grams(maps)):
            self.register_buffer(f"wanted{k}", wanted)

    def forward(self, frames: Tensor, outputs: Tensor) -> Tensor:
        """Content, style, variation and shift. The outputs' second half is for frames one down and two across."""

        def shading(x: Tensor) -> Tensor:
            return F.instance_norm(F.avg_pool2d(x, 4).mean(1, keepdim=True), eps=0.01)

        y, shifted = outputs.chunk(2)
        taps = self.features(y)
        content = relative_error(taps[1], self.features(frames, 2)[1]) + F.mse_loss(shading(y), shading(frames))
        grams = self.grams([*taps, opponent_colours(y)])
        errors = torch.stack([relative_error(g, getattr(self, f"wanted{k}")) for k, g in enumerate(grams)])
        variation = y.diff(dim=2).square().mean() + y.diff(dim=3).square().mean()
        shift = F.mse_loss(y[..., 1:, 2:], shifted[..., :-1, :-2])
        return torch.stack([content, errors[:4].mean() + 2 * errors[4], variation, shift])
