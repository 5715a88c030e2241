"""Each case of layers.cpp gives PyTorch's outputs and gradients, which are computed in float64."""

import itertools

import pytest
import torch
from nets import Discriminator, SequenceClassifier
from programs import BUILD, run
from safetensors.torch import load_file, save_file
from torch import nn, randn
from torch.nn import functional as F
from torchvision.models import mobilenet_v3_small


def join_flat(*parts):
    return torch.cat([part.flatten() for part in parts])


def call_module(module, x):
    return module(x)


def run_lstm(lstm, x, hidden, cell):
    output, state = lstm(x, (hidden, cell))
    return join_flat(output, *state)


def run_attention(attention, query, key, value, padding, mask):
    return attention(query, key, value, padding, need_weights=False, attn_mask=mask)[0]


def sample_in_every_mode(_, images, grid):
    modes = itertools.product(("bilinear", "nearest"), ("zeros", "border", "reflection"), (False, True))
    return torch.stack([F.grid_sample(images, grid, *mode) for mode in modes])


def run_functions(_, a, b, labels):
    norms = [a.norm(), a.norm(1, 0), a.norm(3, 1), a.norm(torch.inf, 1)]
    parts = [a.split(3, 1)[2], a.chunk(4, 1)[3], a.unbind()[1], a.flip(0, 1), a.cumsum(1), *a.topk(3, 1)]
    return join_flat(a.atan2(b), a.sign() * b.floor(), *norms, *parts, b.topk(2, 0, False)[0], F.one_hot(labels))


def compute_gradient_penalty(critic, x):
    (gradient,) = torch.autograd.grad(critic(x).sum(), x, create_graph=True)
    return (gradient.flatten(1).norm(dim=1) - 1).square()


def make_grouped():
    reflected = nn.Conv2d(4, 8, 3, padding=1, groups=4, padding_mode="reflect")
    depthwise = nn.Conv2d(8, 8, 5, 2, 2, 1, 8)
    return nn.Sequential(nn.Conv2d(6, 4, 3, 2, 1, 1, 2), reflected, depthwise, nn.ConvTranspose2d(8, 6, 3, 2, 1, 1, 2))


def make_images():
    upsample = nn.Upsample(scale_factor=3, mode="bicubic")
    return nn.Sequential(nn.GroupNorm(2, 4), upsample, nn.AdaptiveMaxPool2d((4, 7)), nn.MaxPool2d(2))


def make_attention_inputs():
    padding, mask = torch.arange(6) >= torch.tensor([[6], [3]]), torch.ones(4, 6, dtype=torch.bool).triu(2)
    return randn(4, 2, 12), randn(6, 2, 12), randn(6, 2, 12), padding, mask


# Each makes a module, the function to apply, and its inputs.
CASES = {
    "grouped": lambda: (make_grouped(), call_module, randn(2, 6, 13, 17)),
    "conv1d": lambda: (
        nn.Sequential(nn.Conv1d(4, 6, 3, 2, 2, 2, 2), nn.BatchNorm1d(6), nn.GroupNorm(3, 6), nn.SiLU()),
        call_module,
        randn(3, 4, 19),
    ),
    "vectors": lambda: (
        nn.Sequential(nn.BatchNorm1d(7), nn.GELU(), nn.LayerNorm(7), nn.Hardswish(), nn.Hardsigmoid()),
        call_module,
        randn(9, 7),
    ),
    "images": lambda: (make_images(), call_module, randn(2, 4, 5, 6)),
    "layer_norm": lambda: (nn.LayerNorm((3, 5)), call_module, randn(2, 3, 5)),
    "embedding": lambda: (nn.Embedding(5, 3, padding_idx=1), call_module, torch.randint(5, (4, 6))),
    "lstm": lambda: (
        nn.LSTM(5, 7, 2, batch_first=True, bidirectional=True),
        run_lstm,
        *(randn(3, 6, 5), randn(4, 3, 7), randn(4, 3, 7)),
    ),
    "gru": lambda: (
        nn.GRU(5, 7, 2, bidirectional=True),
        lambda gru, x, hidden: join_flat(*gru(x, hidden)),
        *(randn(6, 5), randn(4, 7)),
    ),
    "attention": lambda: (nn.MultiheadAttention(12, 3), run_attention, *make_attention_inputs()),
    "causal": lambda: (
        nn.Identity(),
        lambda _, *inputs: F.scaled_dot_product_attention(*inputs, is_causal=True),
        *(randn(2, 3, 4, 5), randn(2, 3, 6, 5), randn(2, 3, 6, 7)),
    ),
    "grid_sample": lambda: (nn.Identity(), sample_in_every_mode, randn(2, 3, 5, 7), 1.5 * randn(2, 6, 4, 2)),
    "functions": lambda: (nn.Identity(), run_functions, randn(5, 7), 3 * randn(5, 7), torch.randint(4, (6,))),
    "penalty": lambda: (Discriminator(16), compute_gradient_penalty, randn(2, 3, 32, 40)),
    "mobilenet": lambda: (mobilenet_v3_small(dropout=0), call_module, randn(4, 3, 64, 64)),
    "sequence_classifier": lambda: (SequenceClassifier(256), call_module, randn(20, 4, 64)),
}


def run_in_pytorch(module, function, inputs, dy, dtype):
    """The output, the gradients of sum(output dy), and the buffers."""
    module.to(dtype).zero_grad()
    inputs = [x.to(dtype).detach().requires_grad_() if x.is_floating_point() else x for x in inputs]
    y = function(module, *inputs)
    y.backward(dy.to(dtype).resize_(y.shape))
    results = {"y": y.detach()} | {f"input.{k}": x.grad for k, x in enumerate(inputs) if x.requires_grad}
    results |= {name: torch.zeros_like(p) if p.grad is None else p.grad for name, p in module.named_parameters()}
    return results | dict(module.named_buffers())


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("case", CASES)
def test_outputs_and_gradients(tmp_path, case, seed):
    torch.manual_seed(seed)
    module, function, *inputs = CASES[case]()
    with torch.no_grad():
        for parameter in module.parameters():  # so that no scale is 1, and no bias 0
            parameter.add_(0.1 * randn(parameter.shape) * (parameter.dim() == 1))
    state, dy = {name: value.clone() for name, value in module.state_dict().items()}, randn(100_000)
    expected = run_in_pytorch(module, function, inputs, dy, torch.float64)

    tensors = state | {f"input.{k}": x for k, x in enumerate(inputs)}
    save_file(tensors | {"dy": dy[: expected["y"].numel()].reshape(expected["y"].shape).clone()}, tmp_path / "in")
    run(BUILD / "bin/visor-layer-parity", case, tmp_path / "in", tmp_path / "out")
    actual = load_file(tmp_path / "out")
    assert actual.keys() == expected.keys()
    largest = max(float(value.abs().max()) for value in expected.values())
    errors = {}
    for name, value in expected.items():
        scale = float(value.abs().max())  # a bias before a norm has no gradient but rounding error
        errors[name] = float((actual[name] - value).abs().max()) / (scale if scale > 1e-9 else largest)
    worst = max(errors, key=errors.get)
    print(f"{case}: {errors[worst]:.1e} in {worst}")
    assert errors[worst] < 1e-4, worst
