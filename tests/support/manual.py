"""The Markdown pages, read as GitHub reads them."""

import contextlib
import re
import shlex

from markdown_it import MarkdownIt

from support.harness import ROOT

PAGES = [
    "README.md",
    "sdk/typescript/README.md",
    *sorted(str(file.relative_to(ROOT)) for file in ROOT.glob("docs/**/*.md")),
]


def _tokens(page):
    return MarkdownIt().enable("table").parse((ROOT / page).read_text())


def _inline(page):
    return [child for token in _tokens(page) for child in (token, *(token.children or ()))]


def blocks(page):
    """The language and text of each fenced block. One without a language shows output, and is left out."""
    return [(token.info, token.content) for token in _tokens(page) if token.type == "fence" and token.info]


def commands(block):
    """A shell block's commands, each with all of its lines."""
    command = ""
    for line in block.replace("\\\n", "").splitlines(keepends=True):
        command += line
        with contextlib.suppress(ValueError):  # A quote is still open.
            if shlex.split(command, comments=True):
                yield command.strip()
            command = ""
    assert not command, "a quote is never closed"


def code_spans(page):
    return [token.content for token in _inline(page) if token.type == "code_inline"]


def links(page):
    """Where its links and pictures lead, within the repository."""
    found = []
    for token in _inline(page):
        found += [token.attrs[name] for name in ("href", "src") if name in token.attrs]
        if token.type.startswith("html_"):
            found += re.findall(r'(?:href|src)="(.*?)"', token.content)
    return [target for target in found if not re.match(r"\w+:", target)]


def anchors(page):
    tokens = _tokens(page)
    headings = [tokens[n + 1].content for n, token in enumerate(tokens) if token.type == "heading_open"]
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
