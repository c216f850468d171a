"""The manual's pages, taken apart: code blocks, the output that they show, links and headings."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

_FENCE = re.compile(r"^( *)```(.*)\n((?:.*\n)*?)\1```$", re.M)


@dataclass
class Block:
    page: Path
    line: int  # Of the opening fence.
    language: str
    code: str
    output: str | None = None  # A `text` block that follows with no words between.

    def __str__(self):
        return f"{self.page.name}:{self.line}"


def blocks_of(page):
    text, blocks, last_end = page.read_text(), [], 0
    for fence in _FENCE.finditer(text):
        indent, language, code = fence.groups()
        code = re.sub(f"(?m)^{indent}", "", code)
        if language == "text" and blocks and not text[last_end : fence.start()].strip():
            blocks[-1].output = code
        else:
            blocks.append(Block(page, text.count("\n", 0, fence.start()) + 1, language, code))
        last_end = fence.end()
    assert not re.search("```|~~~", prose_of(page)), f"{page.name} has a fence that was not read"
    return blocks


def prose_of(page):
    return _FENCE.sub("", page.read_text())


def links_of(page):
    prose = re.sub(r"`[^`]*`", "", prose_of(page))
    return re.findall(r"\]\(([^)\s]+)\)", prose) + re.findall(r'(?:src|href)="([^"]+)"', prose)


def anchors_of(page):
    """As GitHub spells them."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
