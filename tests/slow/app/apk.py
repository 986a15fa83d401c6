"""As near to the APK as a desktop gets: its sources, its libraries alone, and its Java over stand-ins for Android."""

import compileall
import configparser
import importlib.metadata
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

from quoth_edge.onnx_runtime import _find_packaged_library
from support.harness import ROOT, program

MOBILE = ROOT / "mobile"

_NOT_IN_SITE_PACKAGES = {"python3", "hostpython3", "sqlite3", "openssl", "android"}
_KIVY_RECIPE_ADDS = ["filetype"]


def spec():
    parser = configparser.ConfigParser()
    parser.read(MOBILE / "buildozer.spec")
    return parser["app"]


def libraries():
    """The top-level files and folders of the spec's requirements. gRPC is the phone's version where that is at hand."""
    places = [str(ROOT / ".tools/phone/lib/python{}.{}/site-packages".format(*sys.version_info)), *sys.path]
    names = {requirement.partition("==")[0] for requirement in spec()["requirements"].split(",")}
    for name in [*names - _NOT_IN_SITE_PACKAGES, *_KIVY_RECIPE_ADDS]:
        found = next(iter(importlib.metadata.distributions(name=name, path=places)))
        yield from {Path(found.locate_file(file.parts[0])) for file in found.files if file.parts[0] != ".."}


def stage(folder, bundle=None):
    runpy.run_path(str(MOBILE / "stage.py"))["stage"](folder, bundle)


def compile_java(folder):
    sources = list((MOBILE / spec()["android.add_src"]).rglob("*.java"))
    for sheet in Path(__file__).with_name("stand_ins").glob("*.java"):
        for source in re.split(r"^(?=package )", sheet.read_text(), flags=re.M)[1:]:
            name = re.search(r"public (?:class|interface) (\w+)", source)[1]
            sources.append(folder / f"{name}.java")
            sources[-1].write_text(source)
    subprocess.run([program("javac"), "--release", "8", "-d", folder, *sources], check=True)


class Apk:
    def __init__(self, folder, classes, bundle):
        self.sources, site = folder / "app", folder / "site"
        stage(self.sources, bundle.folder)
        # As python-for-android ships them: without docstrings, and without the sources.
        compileall.compile_dir(self.sources, quiet=1, legacy=True, optimize=2)
        for source in list(self.sources.rglob("*.py")):
            source.unlink()
        site.mkdir()
        for library in {library.name: library for library in libraries()}.values():
            (site / library.name).symlink_to(library)
        (site / "libonnxruntime.so").symlink_to(_find_packaged_library())
        self._variables = {
            "PYTHONPATH": os.pathsep.join(map(str, [self.sources, site, ROOT / "tests"])),
            "PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION": "python",
            "LD_LIBRARY_PATH": str(site),
            "CLASSPATH": str(classes),
            "PERMISSIONS": spec()["android.permissions"],
            "RESOURCES": str(MOBILE / spec()["android.add_resources"]),
        }

    def variables(self, room, api_level):
        return self._variables | {"ROOM": str(room.folder), "API_LEVEL": api_level}

    def activity(self):
        return self._command(spec()["android.entrypoint"], "main.py")

    def service(self):
        name, entry_point, *_ = spec()["services"].split(":")
        package = f"{spec()['package.domain']}.{spec()['package.name']}"
        return self._command(f"{package}.Service{name.capitalize()}", entry_point)

    def _command(self, java_class, entry_point):
        script = Path(__file__).with_name("android_process.py")
        return [sys.executable, "-SP", script, java_class, self.sources / entry_point]
