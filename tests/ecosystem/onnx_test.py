import numpy as np
import onnx
import onnxruntime
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, RuntimeException
from programs import BUILD, refused, run, visor
from safetensors.numpy import load_file, save_file


def exported(model, folder, *flags):
    visor("export", model, "--onnx", folder / "model.onnx", *flags)
    onnx.checker.check_model(folder / "model.onnx", full_check=True)
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    return lambda **inputs: dict(zip((o.name for o in session.get_outputs()), session.run(None, inputs), strict=True))


def ours(case, model, x, folder):
    save_file({"x": np.ascontiguousarray(x)}, folder / "in")
    run(BUILD / "bin/visor-run-model", case, model, folder / "in", folder / "out")
    return load_file(folder / "out")


def random(*shape):
    return np.random.default_rng(0).random(shape, dtype=np.float32)


def close(found, expected):
    return found.shape == expected.shape and np.abs(found - expected).max() < 1e-4 * max(1, np.abs(expected).max())


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    root = tmp_path_factory.mktemp("models")
    visor("record", "--env", "office-loft", "--frames", 4, "--out", root / "frames")
    for recipe in ("steady", "paper"):
        visor(
            "goggles",
            "train",
            root / "frames",
            root / "frames",
            "--recipe",
            recipe,
            "--steps",
            30,
            "--out",
            root / recipe,
        )
    for env, algorithm in (("office", "a3c"), ("pillar", "dqn"), ("pendulum", "ppo")):
        visor("agent", "train", "--env", env, "--algo", algorithm, "--steps", 1024, "--out", root / env)
    return root


@pytest.mark.parametrize(
    ("recipe", "flags", "sizes"),
    [
        ("paper", [], [(61, 83), (24, 32)]),
        ("steady", [], [(61, 83), (24, 32)]),
        ("steady", ["--size", "640x360"], [(360, 640), (375, 611)]),
    ],
)
def test_goggles_of_any_size(tmp_path, trained, recipe, flags, sizes):
    model = trained / recipe / "goggles.safetensors"
    session = exported(model, tmp_path, *flags)
    for size in sizes:
        x = 2 * random(1, 3, *size) - 1
        assert close(session(input=x)["output"], ours("goggles", model, x, tmp_path)["y"])


@pytest.mark.parametrize(("flags", "size"), [([], (480, 640)), ([], (4, 100)), (["--size", "640x360"], (60, 80))])
def test_goggles_fail_at_a_size_where_they_are_wrong(tmp_path, trained, flags, size):
    session = exported(trained / "steady/goggles.safetensors", tmp_path, *flags)
    with pytest.raises((Fail, RuntimeException), match=r"the input must have .* pixels"):
        session(input=random(1, 3, *size))


def test_a_pilot_stops_on_the_frames_that_the_native_one_does(tmp_path, trained):
    words = ["--policy", trained / "office/policy.safetensors", "--crop", "0,0.5,0,0", "--out", tmp_path / "pilot"]
    visor("pack", *words)
    session, rng = exported(tmp_path / "pilot", tmp_path), np.random.default_rng(0)
    colours = [(level,) * 3 for level in (0, 18, 25, 38, 50, 128, 240, 300)] + [(150, 20, 10), (10, 20, 150)]
    stripes = np.arange(80) // 20 % 2
    frames = [
        np.reshape(colour, (3, 1, 1)) + contrast * stripes + noise * rng.normal(size=(3, 120, 80))
        for colour in colours
        for noise in (0, 2, 12)
        for contrast in (0, 3, 30)
    ]
    lit_scene = 255 * random(3, 120, 80) * stripes  # between the frames, so that the native pilot recalls no dim room
    frames = np.clip(np.round([each for frame in frames for each in (0.4 * lit_scene + 100, frame)]), 0, 255)
    frames = frames.astype(np.float32)
    expected = ours("pilot", tmp_path / "pilot", frames, tmp_path)["velocity"].any(axis=1).tolist()
    assert [session(frame=frame[None])["velocity"].any() for frame in frames] == expected
    assert 20 < expected.count(False) < 70
    for value in (np.nan, np.inf):
        frames[0, 0, 100, 3] = value
        outputs = session(frame=frames[:1])
        assert not outputs["velocity"].any() and outputs["action"] == -1


def test_a_pilot_stops_on_values_that_are_not_finite(tmp_path, trained):
    visor("pack", "--policy", trained / "pendulum/policy.safetensors", "--action", "0.1,0", "--out", tmp_path / "pilot")
    session = exported(tmp_path / "pilot", tmp_path)
    assert onnx.load(tmp_path / "model.onnx").metadata_props[0].value == "0.05"
    for value in (0.5, np.inf, -np.inf, np.nan):
        assert session(observation=np.float32([[value, 0, 0]]))["velocity"].any() == np.isfinite(value)

    visor("pack", "--policy", trained / "pillar/policy.safetensors", "--out", tmp_path / "stacked")
    outputs = exported(tmp_path / "stacked", tmp_path)(
        frame=np.full((1, 3, 60, 80), np.inf, np.float32), history=random(1, 3, 60, 80)
    )
    assert not outputs["velocity"].any() and not outputs["next_history"].any()


@pytest.mark.parametrize(("env", "shape"), [("office", (3, 60, 80)), ("pillar", (4, 60, 80)), ("pendulum", (3,))])
def test_policies(tmp_path, trained, env, shape):
    model, x = trained / env / "policy.safetensors", random(1, *shape)
    found, expected = exported(model, tmp_path)(observation=x), ours("policy", model, x, tmp_path)["y"]
    assert close(found["scores"], expected)
    assert close(found["action"], np.clip(2 * expected, -2, 2) if env == "pendulum" else expected.argmax(1))


@pytest.mark.parametrize(("env", "size"), [("office", (60, 80)), ("pillar", (60, 80)), ("pillar", (90, 170))])
def test_pilots(tmp_path, trained, env, size):
    goggles = ["--goggles", trained / "steady/goggles.safetensors", "--size", f"{size[1]}x{size[0]}"]
    words = [
        "pack",
        "--policy",
        trained / env / "policy.safetensors",
        "--limits",
        "0.05,0.3",
        "--out",
        tmp_path / "pilot",
    ]
    visor(*words, "--crop", "0,0.4,0,0.1", *goggles * (env == "office" or size != (60, 80)))
    whole = (size[0] * 2, size[1])
    session, frames = exported(tmp_path / "pilot", tmp_path), np.floor(255 * random(5, 3, *whole))
    expected = ours("pilot", tmp_path / "pilot", frames, tmp_path)
    state = {"history": np.zeros((1, 3, 60, 80), np.float32)} if env == "pillar" else {}
    for k, frame in enumerate(frames):
        found = session(frame=frame[None], **state)
        state = dict.fromkeys(state, found.get("next_history"))
        assert close(found["scores"][0], expected["scores"][k]) and close(found["velocity"][0], expected["velocity"][k])


def test_a_continuous_action_is_clipped_by_the_export(tmp_path, trained):
    with open(trained / "pendulum/policy.safetensors", "rb") as file:
        original = file.read()
    bias = load_file(trained / "pendulum/policy.safetensors")["policy.bias"].tobytes()
    (tmp_path / "policy").write_bytes(original.replace(bias, np.float32(5).tobytes()))
    assert exported(tmp_path / "policy", tmp_path)(observation=random(1, 3))["action"] == 2
    words = ["pack", "--policy", tmp_path / "policy", "--action", "1,0", "--out", tmp_path / "pilot"]
    refused(words, "reach 2 m/s", "past the default limits")
    assert "cut to the limits" in visor(*words, "--limits", "0.26,1.82").stdout
    assert exported(tmp_path / "pilot", tmp_path)(observation=random(1, 3))["velocity"].tolist() == [
        [np.float32(0.26), 0]
    ]
    refused(["export", tmp_path / "pilot", "--onnx", tmp_path / "policy"], "not an earlier export")


def test_a_frozen_module_of_many_ops(tmp_path):
    x = random(1, 3, 12, 14)
    expected = ours("mixture", tmp_path / "frozen", x, tmp_path)["y"]
    assert close(exported(tmp_path / "frozen", tmp_path)(input=x)["output"], expected)


def test_every_op_and_named_state(tmp_path):
    run(BUILD / "bin/visor-export-ops", tmp_path)
    models, mismatches = sorted(tmp_path.glob("*.onnx")), []
    assert len(models) > 150
    for model in models:
        onnx.checker.check_model(model, full_check=True)
        session, tensors = onnxruntime.InferenceSession(model), load_file(model.with_suffix(".safetensors"))
        actual = session.run(None, {value.name: tensors[value.name] for value in session.get_inputs()})
        for output, value in zip(session.get_outputs(), actual, strict=True):
            if value.dtype != tensors[output.name].dtype or not close(value, tensors[output.name]):
                mismatches.append(f"{model.stem} {output.name}")
    assert not mismatches
    recurrent, tensors = (
        onnxruntime.InferenceSession(tmp_path / "recurrent.onnx"),
        load_file(tmp_path / "recurrent.safetensors"),
    )
    for token in (-1, 5):  # out of range, which gives NaN in visor too
        inputs = {value.name: tensors[value.name] for value in recurrent.get_inputs()} | {"token": np.array([[token]])}
        assert np.isnan(recurrent.run(["y"], inputs)[0]).all()
