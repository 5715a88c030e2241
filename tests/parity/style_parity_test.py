import sys

import numpy as np
import pytest
import torch
from PIL import Image
from programs import BUILD, ROOT, run, visor
from reference import compute_relative_errors
from safetensors.torch import load_file, save_file
from style_nets import StyleLosses, StyleNetwork


@pytest.mark.parametrize("name", ["vgg19", "resnet18"])
def test_features_match_torchvision(tmp_path, name):
    torch.manual_seed(0)
    losses = StyleLosses(name)
    for value in losses.classifier.state_dict().values():
        if value.dim() == 1:
            value += torch.rand_like(value) / 4
    x = torch.rand(2, 37, 50, 3) * 2 - 1
    save_file(losses.classifier.state_dict(), tmp_path / "weights")
    save_file({"x": x}, tmp_path / "in")
    run(BUILD / "bin/visor-parity", "features", tmp_path / "weights", tmp_path / "in", tmp_path / "out")
    found = load_file(tmp_path / "out")
    for k, wanted in enumerate(losses.features(x.permute(0, 3, 1, 2))):
        assert (found[str(k)].permute(0, 3, 1, 2) - wanted).abs().max() < 1e-4 * wanted.abs().max()


def test_the_losses_match(tmp_path):
    run(BUILD / "bin/visor-bench", "export", "style-train-small-128/fp32", tmp_path / "case")
    exported = load_file(tmp_path / "case")
    assert compute_relative_errors("style-train-small-128", exported, "cpu", [exported["result"]])[0] < 1e-5


def test_a_pytorch_examples_checkpoint_gives_the_same_picture(tmp_path):
    torch.manual_seed(0)
    net = StyleNetwork().requires_grad_(False)
    net.deconv3.conv2d.weight *= 100
    net.deconv3.conv2d.bias += 120
    net.in3.weight += torch.rand(128)
    torch.save(net.state_dict() | {"in1.running_mean": torch.zeros(32)}, tmp_path / "candy.pth")
    run(sys.executable, ROOT / "examples/python/convert.py", tmp_path / "candy.pth", tmp_path / "candy")
    frame = np.random.default_rng(0).integers(0, 256, (42, 47, 3), dtype=np.uint8)
    Image.fromarray(frame).save(tmp_path / "in.png")
    visor("style", "apply", tmp_path / "candy", tmp_path / "in.png", "--out", tmp_path / "out.png")
    expected = net(torch.from_numpy(frame).permute(2, 0, 1)[None].float())[0, :, :42, :47].clamp(0, 255)
    assert expected.std() > 10
    assert np.abs(np.asarray(Image.open(tmp_path / "out.png")) - expected.permute(1, 2, 0).numpy()).max() < 0.51
