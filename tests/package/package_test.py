import re
import shutil
import tarfile

from programs import BUILD, build_outside, run


def test_an_outside_project_builds_against_a_moved_install(tmp_path):
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "first")
    shutil.move(tmp_path / "first", tmp_path / "moved")
    flags = ["-DWAY=find_package", f"-DCMAKE_PREFIX_PATH={tmp_path / 'moved'}"]
    build_outside(tmp_path / "build", ["outside", "outside_compiled"], *flags)
    manual = tmp_path / "moved/share/doc/visor"
    assert (manual / "include/visor/visor.hpp").exists() and (manual / "third_party/README.md").exists()
    run("cmake", "-S", manual / "examples/firmware", "-B", tmp_path / "firmware")
    toolchain = ["--toolchain", manual / "examples/firmware/cortex_m7/toolchain.cmake"]
    run(
        "cmake",
        "-S",
        manual / "examples/firmware",
        "-B",
        tmp_path / "board",
        *toolchain,
        f"-DVISOR_DIR={tmp_path}/moved",
    )


def test_the_package_has_the_headers_and_the_command(tmp_path):
    run("cpack", "-B", tmp_path, cwd=BUILD)
    with tarfile.open(next(tmp_path.glob("visor-*.tar.gz"))) as package:
        names = {name.partition("/")[2] for name in package.getnames()}
        package.extractall(tmp_path, filter="data")
    command = next(tmp_path.glob("visor-*/bin/visor"))
    assert not re.search(r"NEEDED.*lib(stdc\+\+|gcc_s|gomp)", run("readelf", "--dynamic", command).stdout)
    assert run(command, "--version").stdout.strip()
    assert {"bin/visor", "include/visor/visor.hpp", "include/visor/backend/cpu/winograd.inc"} <= names
