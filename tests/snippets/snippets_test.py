"""The manual's C++ compiles."""

from code_blocks import list_code_blocks
from programs import ROOT, run
from source_links import PAGES


def compile_only(source):
    run("g++", "-std=c++23", "-DVISOR_COMPILED", "-fsyntax-only", "-I", ROOT / "include", "-xc++", "-", input=source)


def test_the_snippets_compile():
    """One that starts with #include is a whole file. Any other is the body of a function."""
    bodies = []
    for page in PAGES:
        for block in list_code_blocks(page, "cpp"):
            marked = f'#line 1 "{page.name}"\n{block}'
            if block.startswith("#include"):
                compile_only(marked)
            else:
                bodies.append(f"void snippet_{len(bodies)}() {{\n{marked}}}\n")
    includes = "".join(f"#include <visor/{name}.hpp>\n" for name in ("agents", "style", "inspect"))
    compile_only(includes + "using namespace visor;\n" + "".join(bodies))
