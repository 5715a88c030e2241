import json

from programs import refused, run, visor


def test_only_an_earlier_export_is_replaced(tmp_path, pilot):
    for _ in range(2):
        visor("export", pilot, "--cpp", tmp_path / "my-robot.hpp")
        (tmp_path / "my-robot.h").write_text((tmp_path / "my-robot.h").read_text(), newline="\r\n")
    run("gcc", "-std=c99", "-Wpedantic", "-Werror", "-fsyntax-only", "-xc", tmp_path / "my-robot.h")
    assert "visor_my_robot_get_command" in (tmp_path / "my-robot.h").read_text()
    (tmp_path / "main.cpp").write_text("int main() {}")
    refused(["export", pilot, "--cpp", tmp_path / "main.hpp"], "main.cpp", "not an earlier export")
    assert (tmp_path / "main.cpp").read_text() == "int main() {}" and not (tmp_path / "main.hpp").exists()


def test_source_needs_a_pilot_and_a_plain_name(tmp_path, pilot, office_policy):
    for name in ("pilot.h", 'a"b.hpp', "a b.hpp", ".hpp", "frame.hpp"):
        refused(["export", pilot, "--cpp", tmp_path / name], "such as pilot.hpp")
    refused(["export", office_policy, "--cpp", tmp_path / "pilot.hpp"], "expected a pilot")
    refused(["info", office_policy, "--target", "cortex-m7"], "expected a pilot")
    assert not list(tmp_path.iterdir())


def test_size_and_width_reach_the_policy_and_belong_to_the_run(tmp_path):
    train = ["agent", "train", "--env", "office", "--algo", "a3c", "--steps", 160, "--out", tmp_path / "run"]
    visor(*train, "--size", "48x36", "--width", 4)
    policy = tmp_path / "run/policy.safetensors"
    assert "linear.0.weight F32 [64, 16]" in visor("info", policy, "--tensors").stdout
    assert "width" in visor(*train, "--size", "48x36", status=1).stderr
    visor("pack", "--policy", policy, "--out", tmp_path / "pilot")
    flags = ["--env", "office", "--episodes", 2, "--json"]
    expected = json.loads(visor("agent", "eval", policy, *flags).stdout)
    assert json.loads(visor("agent", "eval", tmp_path / "pilot", "--target", "cortex-m7", *flags).stdout) == expected
    refused(
        ["agent", "train", "--env", "cartpole", "--size", "48x36", "--out", tmp_path / "other"], "applies to pixels"
    )
