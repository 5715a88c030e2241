import numpy as np
import pytest
import torch
from nets import Discriminator, Generator
from PIL import Image
from programs import BUILD, run, visor
from safetensors.torch import load_file, save_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch import nn, optim


def classifier():
    return nn.Sequential(
        nn.Conv2d(3, 8, (3, 5), padding=2, dilation=(2, 1), padding_mode="reflect"),
        nn.InstanceNorm2d(8, affine=True),
        nn.ELU(),
        nn.MaxPool2d(3, 2, 1),
        nn.Upsample(scale_factor=2, mode="bilinear"),
        nn.ConvTranspose2d(8, 5, 4, 3, 2),
        nn.Sequential(nn.BatchNorm2d(5), nn.Tanh()),
        nn.AvgPool2d(3, 2, 1),
        nn.Upsample(scale_factor=2),
        nn.AdaptiveAvgPool2d((3, 4)),
        nn.Flatten(),
        nn.Linear(60, 7),
        nn.Sigmoid(),
    )


NETWORKS = {"generator": lambda: Generator(16, 3), "discriminator": lambda: Discriminator(16), "classifier": classifier}


def ours(case, tensors, folder):
    save_file({name: value.detach().float().contiguous() for name, value in tensors.items()}, folder / "in")
    run(BUILD / "bin/visor-parity", case, folder / "in", folder / "out")
    return load_file(folder / "out")


def error(found, expected):
    return float((found - expected).abs().max() / expected.abs().max())


def input_clear_of_kinks(net):
    """Rounding could put a value that is next to a rectifier's kink on its other side, with another gradient."""
    nearest = []
    for layer in net.modules():
        if isinstance(layer, nn.ReLU | nn.LeakyReLU):
            layer.register_forward_pre_hook(lambda _, inputs: nearest.append(float(inputs[0].detach().abs().min())))
    while True:
        nearest.clear()
        x = (torch.rand(2, 3, 28, 36) * 2 - 1).double()
        net(x)
        if min(nearest, default=1) > 2e-5:
            return x.requires_grad_()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("case", NETWORKS)
def test_outputs_and_gradients(tmp_path, case, seed):
    torch.manual_seed(seed)
    net = NETWORKS[case]().double()
    x = input_clear_of_kinks(net)
    state = {name: value.clone() for name, value in net.state_dict().items()}
    y = net(x)
    dy = torch.randn(y.shape).double()
    y.backward(dy)
    found = ours(case, {"x": x, "dy": dy, **state}, tmp_path)
    for name, expected in net.named_buffers():
        assert error(found[name], expected) < 1e-4, name
    for name, expected in {"y": y.detach(), "x": x.grad, **{n: p.grad for n, p in net.named_parameters()}}.items():
        if expected.abs().max() < 1e-9:  # a bias before a norm
            assert found[name].abs().max() < 1e-5, name
        else:
            assert error(found[name], expected) < 1e-4, name


def test_ten_optimiser_steps(tmp_path):
    torch.manual_seed(0)
    start, gradients = torch.randn(1001), torch.randn(10, 1001) * torch.logspace(-6, 2, 1001)
    found = ours("optimisers", {"start": start, "gradients": gradients}, tmp_path)
    for name, make in {
        "adam": optim.Adam,
        "adam-decay": lambda p: optim.Adam(p, 0.01, (0.5, 0.999), 1e-5, 0.1),
        "adamw": optim.AdamW,
        "adamw-decay": lambda p: optim.AdamW(p, 0.05, weight_decay=0.3),
        "sgd": lambda p: optim.SGD(p, 0.1, 0.9, weight_decay=0.01),
        "nesterov": lambda p: optim.SGD(p, 0.1, 0.9, nesterov=True),
        "rmsprop": optim.RMSprop,
        "rmsprop-momentum": lambda p: optim.RMSprop(p, alpha=0.9, momentum=0.5),
    }.items():
        weight = start.clone().requires_grad_()
        optimizer = make([weight])
        for gradient in gradients:
            weight.grad = gradient.clone()
            optimizer.step()
        torch.testing.assert_close(found[name], weight.detach(), rtol=1e-5, atol=1e-5)


def test_a_paper_run_opens_in_pytorch_and_tensorboard(tmp_path):
    (tmp_path / "frames").mkdir()
    frame = np.random.default_rng(0).integers(0, 256, (40, 48, 3), dtype=np.uint8)
    Image.fromarray(frame).save(tmp_path / "frames/a.png")
    flags = ["--preset", "paper", "--recipe", "paper", "--crop", 32, "--steps", 2, "--out", tmp_path / "run"]
    visor("goggles", "train", tmp_path / "frames", tmp_path / "frames", *flags)

    net = Generator()
    net.load_state_dict(load_file(tmp_path / "run/goggles.safetensors"))
    for dtype in (torch.float32, torch.bfloat16):
        save_file({name: value.to(dtype) for name, value in net.state_dict().items()}, tmp_path / "bare.safetensors")
        net.load_state_dict(load_file(tmp_path / "bare.safetensors"))
        visor("goggles", "apply", tmp_path / "bare.safetensors", tmp_path / "frames", "--out", tmp_path / "seen")
        expected = (net(torch.from_numpy(frame).permute(2, 0, 1) / 127.5 - 1).detach().permute(1, 2, 0) + 1) * 127.5
        assert np.abs(np.asarray(Image.open(tmp_path / "seen/a.png")) - expected.numpy()).max() < 0.51

    events = EventAccumulator(str(tmp_path / "run")).Reload()
    log = np.genfromtxt(tmp_path / "run/log.csv", delimiter=",", names=True)
    assert [event.step for event in events.Scalars("cycle")] == [1, 2]
    assert [event.value for event in events.Scalars("cycle")] == pytest.approx(log["cycle"])
    assert events.Images("samples")[-1].encoded_image_string == (tmp_path / "run/samples/step_2.png").read_bytes()
