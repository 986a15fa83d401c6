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
    """Return the app section of buildozer.spec."""
    parser = configparser.ConfigParser()
    parser.read(MOBILE / "buildozer.spec")
    return parser["app"]


def libraries():
    """Yield the top-level files and folders of the spec's requirements, with the phone's gRPC if it is installed."""
    search_path = [str(ROOT / ".tools/phone/lib/python{}.{}/site-packages".format(*sys.version_info)), *sys.path]
    names = {requirement.partition("==")[0] for requirement in spec()["requirements"].split(",")}
    for name in [*names - _NOT_IN_SITE_PACKAGES, *_KIVY_RECIPE_ADDS]:
        distribution = next(iter(importlib.metadata.distributions(name=name, path=search_path)))
        top_level = {file.parts[0] for file in distribution.files} - {".."}
        yield from {Path(distribution.locate_file(entry)) for entry in top_level}


def stage(folder, bundle=None):
    """Copy the app's sources, and a bundle if there is one, into a folder as the real build does."""
    runpy.run_path(str(MOBILE / "stage.py"))["stage"](folder, bundle)


def compile_java(folder):
    """Compile the app's Java and the stand-ins for Android into a folder.

    Each file of stand-ins holds many classes, so it is first split into one file for each.
    """
    sources = list((MOBILE / spec()["android.add_src"]).rglob("*.java"))
    for stand_ins in Path(__file__).with_name("stand_ins").glob("*.java"):
        for source in re.split(r"^(?=package )", stand_ins.read_text(), flags=re.M)[1:]:
            name = re.search(r"public (?:class|interface) (\w+)", source)[1]
            sources.append(folder / f"{name}.java")
            sources[-1].write_text(source)
    subprocess.run([program("javac"), "--release", "8", "-d", folder, *sources], check=True)


class Apk:
    """The staged app in a folder, with the commands that start its two processes."""

    def __init__(self, folder, classes, bundle):
        self.sources = folder / "app"
        site = folder / "site"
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
        """Return the environment variables for either process."""
        return self._variables | {"ROOM": str(room.folder), "API_LEVEL": api_level}

    def activity(self):
        """Return the command that starts the app's window."""
        return self._command(spec()["android.entrypoint"], "main.py")

    def service(self):
        """Return the command that starts the listening service."""
        name, entry_point, *_ = spec()["services"].split(":")
        package = f"{spec()['package.domain']}.{spec()['package.name']}"
        return self._command(f"{package}.Service{name.capitalize()}", entry_point)

    def _command(self, java_class, entry_point):
        script = Path(__file__).with_name("android_process.py")
        return [sys.executable, "-SP", script, java_class, self.sources / entry_point]
