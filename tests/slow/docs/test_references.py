"""Tests that the links, commands, flags and extras which the Markdown pages name exist."""

import re
import tomllib

import pytest
import typer

from quoth_cli.commands import app
from support import manual
from support.harness import ROOT


def test_the_extras_that_the_pages_install_exist():
    text = "".join((ROOT / page).read_text() for page in manual.PAGES)
    named_extras = set(",".join(re.findall(r'"\.\[(.+?)]"', text)).split(","))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert named_extras <= set(project["optional-dependencies"])


def test_the_readme_links_to_every_page():
    linked = {link.partition("#")[0] for link in manual.links("README.md")}
    assert set(manual.PAGES) - linked == {"README.md"}


def find_command(name, subcommand_name):
    """Return a `quoth` command, or None. For a group that is named alone, return the subcommand that it runs."""
    command = typer.main.get_command(app).get_command(None, name)
    subcommands = getattr(command, "commands", None)
    if not subcommands:
        return command
    if subcommand_name:
        return subcommands.get(subcommand_name)
    return subcommands.get("list") or subcommands.get("run") or command


@pytest.mark.parametrize("page", manual.PAGES)
def test_the_commands_and_flags_in_a_pages_prose_exist(page):
    for span in manual.code_spans(page):
        match = re.match(r"quoth (?!hook)([a-z][a-z-]*)(?: ([a-z]+)\b(?![./]))?", span)
        if not match:
            continue
        command = find_command(match[1], match[2])
        assert command, span
        flags = {flag for parameter in command.params for flag in parameter.opts + parameter.secondary_opts}
        assert set(re.findall(r"--[a-z-]+", span)) <= flags | {"--help"}, span


@pytest.mark.parametrize("page", manual.PAGES)
def test_a_pages_links_lead_somewhere(page):
    for link in manual.links(page):
        path, _, anchor = link.partition("#")
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in manual.anchors(target), link
