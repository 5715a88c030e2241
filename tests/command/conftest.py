import numpy as np
import pytest
from PIL import Image
from programs import visor, write_random_dinov2


@pytest.fixture(scope="session")
def picture():
    def make(seed=0, size=(40, 32)):
        coarse = np.random.default_rng(seed).integers(0, 256, (4, 5, 3), dtype=np.uint8)
        return Image.fromarray(coarse).resize(size, Image.BILINEAR)

    return make


@pytest.fixture(scope="session")
def frames(tmp_path_factory, picture):
    folders = [tmp_path_factory.mktemp(name) for name in ("sim", "real")]
    for seed in range(6):
        picture(seed).save(folders[seed % 2] / f"{seed}.png")
    return folders


@pytest.fixture(scope="session")
def dinov2(tmp_path_factory):
    return write_random_dinov2(tmp_path_factory.mktemp("dinov2") / "model.safetensors")


@pytest.fixture(scope="session")
def goggles(tmp_path_factory, frames):
    run = tmp_path_factory.mktemp("run")
    visor("goggles", "train", *frames, "--out", run, "--steps", 5, "--recipe", "steady")
    return run / "goggles.safetensors"


@pytest.fixture(scope="session")
def paper_goggles(tmp_path_factory, frames):
    run = tmp_path_factory.mktemp("paper")
    visor("goggles", "train", *frames, "--out", run, "--steps", 5, "--recipe", "paper")
    return run / "goggles.safetensors"


@pytest.fixture(scope="session")
def office_policy(tmp_path_factory):
    run = tmp_path_factory.mktemp("policy")
    visor("agent", "train", "--env", "office", "--steps", 64, "--out", run)
    return run / "policy.safetensors"


@pytest.fixture(scope="session")
def pilot(tmp_path_factory, office_policy, goggles):
    file = tmp_path_factory.mktemp("pilot") / "pilot.safetensors"
    visor("pack", "--policy", office_policy, "--goggles", goggles, "--size", "160x120", "--out", file)
    return file
