"""Keeps the files under deploy/, which no test runs, in step with the code."""

import re
import tomllib
from pathlib import Path

import pytest
from typer.main import get_group

from quoth_cli.serve import app
from quoth_server.settings import Settings

ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize("name", ["Dockerfile", "compose.yaml", "quoth.service"])
def test_a_deployment_gives_only_flags_and_variables_that_serve_takes(name):
    text = (ROOT / "deploy" / name).read_text()
    serve = get_group(app).commands["serve"]
    commands = re.findall(r'^(?:CMD \["| +command: |ExecStart=\S+ )serve\b(.*)', text, re.MULTILINE)
    assert commands

    for arguments in commands:
        serve.make_context("serve", re.findall(r"[\w/.:-]+", arguments))

    # A variable that is no option of `serve` must be a setting.
    variables = dict(re.findall(r"\bQUOTH_(\w+)(?:=|: )(\S+)", text))
    for parameter in serve.params:
        variables.pop((parameter.envvar or "").removeprefix("QUOTH_"), None)
    Settings(**{variable.lower(): value for variable, value in variables.items()})


def test_the_image_is_built_from_every_package_with_extras_that_exist():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    in_build_context = set(re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE))
    assert in_build_context >= set(project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"])
    extras = ",".join(re.findall(r"/src\[(.+?)]", (ROOT / "deploy/Dockerfile").read_text())).split(",")
    assert set(extras) <= set(project["project"]["optional-dependencies"])
