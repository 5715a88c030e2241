import pytest
from programs import visor, write_random_dinov2, write_random_vgg

TRAINERS = {
    "goggles": ["goggles", "train", "frames", "frames", "--recipe", "steady", "--steps", 300],
    "distill": ["goggles", "train", "frames", "frames", "--weights", "dinov2", "--steps", 200],
    "paper": ["goggles", "train", "frames", "frames", "--recipe", "paper", "--crop", 24, "--steps", 200],
    "segmenter": ["segmenter", "train", "frames", "labels", "--steps", 600],
    "style": ["style", "train", "style.png", "frames", "--weights", "vgg", "--style-size", 32, "--steps", 200],
    "dqn": ["agent", "train", "--env", "cartpole", "--algo", "dqn", "--steps", 2000, "--set", "learning_starts=20"],
    "ppo": ["agent", "train", "--env", "pendulum", "--steps", 16000, "--set", "rollout=8", "epochs=1"],
    "a3c": ["agent", "train", "--env", "cartpole", "--algo", "a3c", "--steps", 20000, "--set", "envs=2", "rollout=2"],
    "transfer": ["agent", "transfer", "source/policy.safetensors", "--env", "pillar", "--actions", 24, "--steps", 600],
}


@pytest.fixture(scope="session")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    visor(
        "record",
        "--env",
        "office",
        "--camera",
        "32x32",
        "--frames",
        4,
        "--out",
        "frames",
        "--labels",
        "labels",
        cwd=folder,
    )
    (folder / "style.png").write_bytes(next(folder.glob("frames/*/*.png")).read_bytes())
    write_random_dinov2(folder / "dinov2")
    write_random_vgg(folder / "vgg")
    visor("agent", "train", "--env", "pillar", "--algo", "dqn", "--steps", 8, "--out", "source", cwd=folder)
    return folder


@pytest.fixture(scope="session", params=TRAINERS)
def trainer(request, inputs):
    """Its words, and the folder of a run that nothing disturbed."""
    words = [*TRAINERS[request.param], "--threads", 1]
    visor(*words, "--out", request.param, cwd=inputs)
    return words, inputs / request.param
