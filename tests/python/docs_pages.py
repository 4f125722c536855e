"""The README and the docs, as code blocks and prose."""

import re
import textwrap
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/*.md"))]

FENCED = re.compile(
    r"^(?: *<!-- (?P<mark>[^:\n]+): (?P<detail>.*) -->\n)?"
    r" *```(?P<language>.*)\n(?P<code>(?:.*\n)*?) *```$",
    re.MULTILINE,
)


class Block(NamedTuple):
    page: Path
    line: int  # Of its first line of code.
    language: str
    code: str
    mark: str | None  # With `detail`, from a comment before it: see docs/contributing.md.
    detail: str | None

    @property
    def place(self):
        return f"{self.page.relative_to(ROOT)}:{self.line}"


def blocks(page):
    text = page.read_text(encoding="utf-8")
    return [
        Block(
            page,
            text.count("\n", 0, found.start("code")) + 1,
            found["language"],
            textwrap.dedent(found["code"]),
            found["mark"],
            found["detail"],
        )
        for found in FENCED.finditer(text)
    ]


def examples(page, language):
    """The blocks that are meant to run."""
    in_language = (block for block in blocks(page) if block.language == language)
    return [block for block in in_language if block.mark not in ("from", "not run")]


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """Those that GitHub gives the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
