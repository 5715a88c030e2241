"""Keeps the manual's links to source lines right. `make format` runs this.

A link such as [`name`](file#L12) is to the first line that defines `name`, or that holds the link's "title".
"""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
LINK = re.compile(r'\[([^]]+)\]\(([^)#]+)#L\d+( "([^"]+)")?\)')


def line_of(source, label, title):
    name = re.escape(label.strip("`").split("::")[-1])
    definition = re.escape(title) if title else rf"^\s*(class|struct) {name}\b|^\s*(?!return)\w[^=/({{]*[ &*:]{name}\("
    lines = source.read_text().splitlines()
    numbers = [k for k, line in enumerate(lines, 1) if re.search(definition, line)]
    assert numbers, f"{source} does not define {label}"
    if title or re.match(r"\s*(class|struct|inline) ", lines[numbers[0] - 1]):
        return numbers[0]
    # A function that visor::compiled contains is declared first, and defined further down.
    definitions_start = next((k for k, line in enumerate(lines) if re.match(r"#ifdef VISOR_\w*DEFINITIONS", line)), 0)
    bodies = [k for k in numbers if k > definitions_start and lines[k - 1].startswith("VISOR_API")]
    return (bodies or numbers)[0]


def relinked(page):
    def link(found):
        label, path, suffix, title = found.groups()
        return f"[{label}]({path}#L{line_of(page.parent / path, label, title)}{suffix or ''})"

    return LINK.sub(link, page.read_text())


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(relinked(page))
