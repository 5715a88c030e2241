import shutil

from programs import CUDA_HEADERS, OUTSIDE, ROOT, assert_one_compiler_error, build_outside, run


def test_add_subdirectory(tmp_path):
    build_outside(tmp_path, ["outside", "outside_compiled"], "-DWAY=add_subdirectory", f"-DVISOR={ROOT}")


def test_fetch_content_from_a_git_url(tmp_path):
    repository = tmp_path / "visor"
    shutil.copytree(ROOT, repository, ignore=shutil.ignore_patterns(".*", "build", "runs"))
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for words in (["init", "-b", "main"], ["add", "."], [*identity, "commit", "-m", "All"]):
        run("git", *words, cwd=repository)
    build_outside(tmp_path / "build", ["outside"], "-DWAY=FetchContent", f"-DVISOR={repository.as_uri()}")


def test_a_plain_include_path_without_rtti_or_openmp(tmp_path):
    sources = sorted(OUTSIDE.glob("*.cpp"))
    run("g++", "-std=c++23", "-fno-rtti", "-I", ROOT / "include", *sources, "-o", tmp_path / "a")
    assert run(tmp_path / "a").stdout == "27 3 4\n"


def list_headers():
    """The backends' subdirectories are left out: their files need the headers that include them."""
    root = ROOT / "include/visor"
    return [*root.glob("*/*.hpp"), *root.glob("vision/*/*.hpp"), *root.glob("rl/*/*.hpp")]


def test_every_header_stands_alone():
    for header in list_headers():
        if header.name == "mpi.hpp":
            continue
        flags = ["-std=c++23", "-DVISOR_COMPILED", "-fsyntax-only", "-I", ROOT / "include"]
        run("g++", *flags, "-xc++", "-", input=f'#include "{header}"')


def test_every_header_names_the_standard_it_needs():
    firmware_headers = ["visor/runtime.hpp", "visor/runtime/static_model.hpp"]
    source = "".join(f"#include <{header}>\n" for header in [*firmware_headers, *CUDA_HEADERS])
    cxx20_headers = run("g++", "-std=c++20", "-MM", "-I", ROOT / "include", "-xc++", "-", input=source).stdout.split()
    for header in list_headers():
        assert_one_compiler_error(header, "g++-12", "c++17", "c++20" if str(header) in cxx20_headers else "c++23")
