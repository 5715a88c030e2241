"""The real DINOv2-small, which the command downloads, against the transformers library."""

import os

import pytest
import torch
from PIL import Image
from programs import BUILD, run, visor
from safetensors.torch import load_file, save_file
from torchvision.transforms.functional import normalize, to_tensor
from transformers import Dinov2Config, Dinov2Model


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    directory = tmp_path_factory.mktemp("dinov2") / "frames"
    visor("record", "--env", "office-loft", "--frames", 3, "--out", directory)
    return directory


@pytest.fixture(scope="module")
def weights(frames):
    cache = BUILD / "test-cache/hub"
    environment = os.environ | {"HF_HUB_OFFLINE": "0", "HF_HUB_CACHE": str(cache)}
    visor("goggles", "train", frames, frames, "--steps", 1, "--out", frames.parent / "run", env=environment)
    (path,) = cache.glob("models--facebook--dinov2-small/snapshots/*/model.safetensors")
    return path


@torch.no_grad()
def test_features_match_transformers(tmp_path, frames, weights):
    config = Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518)
    model = Dinov2Model.from_pretrained(weights.parent, config=config).eval()
    x = 2 * torch.stack([to_tensor(Image.open(path)) for path in sorted(frames.rglob("*.png"))]) - 1
    save_file({"x": x.permute(0, 2, 3, 1).contiguous()}, tmp_path / "in")
    run(BUILD / "bin/visor-parity", "dinov2", weights, tmp_path / "in", tmp_path / "out")
    actual = load_file(tmp_path / "out")

    images = actual["images"].permute(0, 3, 1, 2)
    assert (images - torch.nn.functional.interpolate(x, (210, 280), mode="bicubic")).abs().max() < 1e-5
    pixels = normalize(images / 2 + 0.5, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    expected = model(pixels).last_hidden_state[:, 1:]
    exact = model.double()(pixels.double()).last_hidden_state[:, 1:]
    features = actual["y"].flatten(1, 2)
    error, own_error, peer_error = (
        (a - b).abs().max() for a, b in ((features, expected), (features, exact), (expected, exact))
    )
    print(f"{error:.2g} apart, in features up to {expected.abs().max():.3g}")
    print(f"from float64, visor is {own_error:.2g} and transformers {peer_error:.2g}")
    assert error < 1e-4 * expected.abs().max()
