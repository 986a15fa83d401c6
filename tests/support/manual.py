"""Reading the Markdown pages as GitHub does: their code, links and headings.

A page is named by its path from the root of the repository.
"""

import re
import shlex

from markdown_it import MarkdownIt

from support.harness import ROOT

PAGES = [
    "README.md",
    "sdk/typescript/README.md",
    *sorted(str(file.relative_to(ROOT)) for file in ROOT.glob("docs/**/*.md")),
]


def _block_tokens(page):
    return MarkdownIt().enable("table").parse((ROOT / page).read_text())


def _block_and_inline_tokens(page):
    for token in _block_tokens(page):
        yield token
        yield from token.children or ()


def code_blocks(page):
    """Return the language and text of each fenced block. A block without a language shows output, and is left out."""
    return [(token.info, token.content) for token in _block_tokens(page) if token.type == "fence" and token.info]


def shell_commands(block):
    """Yield each command of a shell block, with all of its lines. Comment lines and blank lines are left out."""
    command = ""
    for line in block.replace("\\\n", "").splitlines(keepends=True):
        command += line
        try:
            words = shlex.split(command, comments=True)
        except ValueError:  # A quote is still open, so the command goes on in the next line.
            continue
        if words:
            yield command.strip()
        command = ""
    assert not command, "a quote is never closed"


def code_spans(page):
    """Return the text of each piece of inline code."""
    return [token.content for token in _block_and_inline_tokens(page) if token.type == "code_inline"]


def links(page):
    """Return the targets of a page's links and pictures, except those that lead outside the repository."""
    targets = []
    for token in _block_and_inline_tokens(page):
        targets += [token.attrs[name] for name in ("href", "src") if name in token.attrs]
        if token.type.startswith("html_"):
            targets += re.findall(r'(?:href|src)="(.*?)"', token.content)
    return [target for target in targets if not re.match(r"\w+:", target)]


def anchors(page):
    """Return the anchor that GitHub gives each of a page's headings."""
    tokens = _block_tokens(page)
    headings = [tokens[position + 1].content for position, token in enumerate(tokens) if token.type == "heading_open"]
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
