"""The manual's commands have the flags that it gives them, and its links lead somewhere."""

import functools
import re

import pytest
from code_blocks import list_code_blocks
from programs import ROOT, visor
from source_links import PAGES, relinked


def prose(page):
    return re.sub(r"^```.*?^```|\$`.*?`\$", "", page.read_text(), flags=re.M | re.S)


def test_the_readmes_example_is_the_one_that_is_built_and_run():
    assert list_code_blocks(ROOT / "README.md", "cpp")[0] in (ROOT / "examples/fit_curve.cpp").read_text()


@functools.cache
def help_of(*words):
    return visor(*words, "--help").stdout


def subcommands(*words):
    listed = "".join(re.findall(r"^subcommands:\n(.*?)\n\n", help_of(*words), re.I | re.M | re.S))
    yield words
    for name in re.findall(r"^  (\w+)", listed, re.M):
        yield from subcommands(*words, name)


def test_every_command_shown_has_its_flags_and_every_help_an_example():
    known = list(subcommands())
    assert len(known) > 20
    texts = [block for page in PAGES for block in list_code_blocks(page, "sh")]
    for words in known:
        texts.append(help_of(*words).partition("\nExample")[2])
        assert " ".join(("visor", *words)) in texts[-1]
    for line in re.findall(r"(?:^|[ /])visor ([a-z][^#|\n]*)", "\n".join(texts).replace("\\\n", "")):
        typed = re.sub("'.*?'", "", line).split()
        words = max((words for words in known if words == tuple(typed[: len(words)])), key=len)
        assert words and all(re.search(rf"{word}\b(?!-)", help_of(*words)) for word in typed if word[:2] == "--"), line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    assert relinked(page) == page.read_text(), "lines have moved; run `make format`"
    for path, anchor in re.findall(r"\]\((?!https:)([^)# ]*)#?([^) ]*)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor and target.suffix == ".md":
            titles = re.findall(r"^#+ (.*)", prose(target), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles], anchor


def test_the_api_page_lists_every_header():
    listed, folder = set(), ""
    for line in (ROOT / "docs/api.md").read_text().splitlines():
        folder = "".join(re.findall(r"`(\w+/)`", line)) if line.startswith("#") else folder
        listed |= {folder + name for name in re.findall(r"`(\w+\.hpp)`", line.partition(" | ")[0])}
    headers = ROOT / "include/visor"
    assert listed == {
        str(file.relative_to(headers)) for pattern in ("*.hpp", "*/*.hpp") for file in headers.glob(pattern)
    }
