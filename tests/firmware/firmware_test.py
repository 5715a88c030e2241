import pytest
from programs import ROOT, run, visor

EXAMPLE = ROOT / "examples/firmware"


@pytest.fixture(scope="module")
def pilot(models):
    return models / "office"


@pytest.fixture(scope="module")
def int8_pilot(models):
    return models / "office-int8"


def built(folder, *flags):
    run("cmake", "-S", EXAMPLE, "-B", folder, "-G", "Ninja", *flags)
    assert "warning" not in run("cmake", "--build", folder).stdout
    return folder / "firmware"


@pytest.fixture(scope="module")
def on_the_host(tmp_path_factory, pilot):
    lines = run(built(tmp_path_factory.mktemp("host")), pilot).stdout
    assert len(set(lines.splitlines())) > 2, "the policy should take several actions"
    return lines


def assert_nearly_the_same(found, expected):
    assert sum(a != b for a, b in zip(found.splitlines(), expected.splitlines(), strict=True)) <= 1


AARCH64 = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]


@pytest.fixture(scope="module")
def for_aarch64(tmp_path_factory):
    flags = ["-DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++", "-DREDUCED_PRECISION=ON"]
    return built(tmp_path_factory.mktemp("aarch64"), *flags)


def on_a_cortex_m7(folder, pilot, option="PILOT"):
    program = built(folder, "--toolchain", EXAMPLE / "cortex_m7/toolchain.cmake", f"-D{option}={pilot}")
    return run("qemu-system-arm", "-M", "mps2-an500", "-nographic", "-semihosting", "-kernel", program, input="").stdout


def test_aarch64_gives_the_hosts_actions(for_aarch64, pilot, on_the_host):
    assert run(*AARCH64, for_aarch64, pilot).stdout == on_the_host


def test_a_bare_cortex_m7_gives_the_hosts_actions(tmp_path, pilot, on_the_host):
    assert on_a_cortex_m7(tmp_path, pilot) == on_the_host


def test_the_c_example_gives_the_hosts_actions(tmp_path, pilot, on_the_host):
    visor("export", pilot, "--cpp", tmp_path / "pilot.hpp")
    assert on_a_cortex_m7(tmp_path / "board", tmp_path / "pilot.cpp", "PILOT_SOURCE") == on_the_host
    assert run(built(tmp_path / "host", f"-DPILOT_SOURCE={tmp_path / 'pilot.cpp'}")).stdout == on_the_host


def test_an_int8_pilot_runs_everywhere(tmp_path, for_aarch64, int8_pilot, on_the_host):
    for cpu in ("max", "cortex-a53"):  # with and without the dot product
        assert_nearly_the_same(run(*AARCH64, "-cpu", cpu, for_aarch64, int8_pilot).stdout, on_the_host)
    assert_nearly_the_same(on_a_cortex_m7(tmp_path, int8_pilot), on_the_host)


@pytest.mark.parametrize(
    "header",
    ["runtime.hpp", "runtime/pilot.hpp", "runtime/watchdog.hpp", "runtime/drive.hpp", "runtime/static_model.hpp"],
)
def test_every_way_to_a_pilot_refuses_fast_math(header):
    words = ["g++", "-std=c++23", "-ffinite-math-only", "-E", "-o", "/dev/null", "-I", ROOT / "include"]
    words += ["-isystem", "/usr/include/eigen3", "-x", "c++", ROOT / "include/visor" / header]
    assert "-ffast-math" in run(*words, status=1).stderr


def test_the_runtime_includes_no_training_code():
    headers = run("g++", "-std=c++20", "-M", "-I", ROOT / "include", EXAMPLE / "main.cpp").stdout
    for part in ("visor/tensor", "visor/nn", "visor/train", "training_kernels", "Eigen", "omp.h", "protozero"):
        assert part not in headers
