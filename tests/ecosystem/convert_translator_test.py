import sys

import numpy as np
import pytest
import torch
from converter.conversion import AgentOptions, convert_file
from nets import Generator
from PIL import Image
from programs import ROOT, run, visor
from style_nets import StyleNetwork


@pytest.mark.parametrize("is_zip", [False, True])
def test_a_cyclegan_checkpoint_gives_the_same_image(tmp_path, is_zip):
    torch.manual_seed(0)
    net = Generator(8, 2)
    state = net.state_dict()
    if is_zip:  # trained with DataParallel and dropout
        state = {"module." + name.replace("block.5", "block.6"): value for name, value in state.items()}
    else:
        state["model.2.running_mean"] = torch.ones(8)
    torch.save(state, tmp_path / "G.pth", _use_new_zipfile_serialization=is_zip)
    convert_file(tmp_path / "G.pth", tmp_path / "G", AgentOptions())
    frame = np.random.default_rng(0).integers(0, 256, (40, 48, 3), dtype=np.uint8)
    Image.fromarray(frame).save(tmp_path / "in.png")
    visor("goggles", "apply", tmp_path / "G", tmp_path / "in.png", "--out", tmp_path / "out.png")
    expected = (net(torch.from_numpy(frame).permute(2, 0, 1) / 127.5 - 1).detach().permute(1, 2, 0) + 1) * 127.5
    assert np.abs(np.asarray(Image.open(tmp_path / "out.png")) - expected.numpy()).max() < 0.51


def test_the_command_replaces_no_file(tmp_path):
    torch.save(Generator(4, 1).state_dict(), tmp_path / "G.pth")
    (tmp_path / "G").write_text("earlier")
    done = run(sys.executable, ROOT / "examples/python/convert.py", tmp_path / "G.pth", tmp_path / "G", status=1)
    assert "exists" in done.stderr and (tmp_path / "G").read_text() == "earlier"


@pytest.mark.parametrize(
    ("network", "changes", "message"),
    [
        (Generator, {"model.7.filt": torch.ones(8, 1, 3, 3)}, "CUT"),
        (Generator, {"model.2.weight": torch.ones(4)}, "'model.2.weight' is unexpected"),
        (Generator, {"model.1.weight": torch.ones(4, 1, 7, 7)}, "expected \\(4, 3, 7, 7\\)"),
        (Generator, {"model.4.bias": None}, "'model.4.bias' is missing"),
        (Generator, {"model.4.bias": torch.full((8,), torch.inf)}, "NaN or infinity"),
        (StyleNetwork, {"in3.weight": None}, "'in3.weight' is missing"),
    ],
)
def test_a_network_that_visor_cannot_run_is_not_written(tmp_path, network, changes, message):
    state = network(4, 1).state_dict() | changes
    torch.save({name: value for name, value in state.items() if value is not None}, tmp_path / "G.pth")
    with pytest.raises(ValueError, match=message):
        convert_file(tmp_path / "G.pth", tmp_path / "G", AgentOptions())
    assert not (tmp_path / "G").exists()


@pytest.mark.parametrize("is_zip", [False, True])
def test_a_truncated_checkpoint_is_refused(tmp_path, is_zip):
    torch.save(Generator(4, 1).state_dict(), tmp_path / "G.pth", _use_new_zipfile_serialization=is_zip)
    (tmp_path / "G.pth").write_bytes((tmp_path / "G.pth").read_bytes()[:-9])
    with pytest.raises(ValueError, match="not a complete PyTorch file"):
        convert_file(tmp_path / "G.pth", tmp_path / "G", AgentOptions())
