"""Checks what can be known of the APK without Android's build tools."""

import ast
import json
import re
import subprocess
import sys
from xml.etree import ElementTree

from quoth.pairing import LINK_PREFIX
from slow.app import apk, signatures

# Each is imported inside a function that only a desktop calls.
DESKTOP_ONLY = re.compile(r"quoth_server|segno|quoth_edge\.desktop\.faster")


def imports(source):
    """Yield the module name and the syntax node of each import in a source file."""
    for node in ast.walk(ast.parse(source.read_text())):
        if isinstance(node, ast.Import):
            yield from ((alias.name, node) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module, node


def test_the_staged_sources_import_only_what_the_spec_provides(tmp_path):
    apk.stage(tmp_path)
    provided = {*sys.stdlib_module_names, *(library.stem for library in apk.libraries())}
    staged = {".".join(path.relative_to(tmp_path).with_suffix("").parts) for path in tmp_path.rglob("*")}

    missing = set()
    for source in tmp_path.rglob("*.py"):
        for module, node in imports(source):
            available = module in staged or module.partition(".")[0] in provided
            desktop_only = node.col_offset > 0 and DESKTOP_ONLY.match(module)
            if not available and not desktop_only:
                missing.add((source.name, module))

    assert {"main", "listener", "quoth_mobile.platforms.android", "quoth_edge.pipeline", "quoth.outbox"} <= staged
    assert not missing


def test_the_spec_names_files_that_exist_and_a_version_that_android_takes(tmp_path):
    spec = apk.spec()
    assert all(spec.values()), "Buildozer reads an empty list as a list of one empty item"
    paths = "icon.filename presplash.filename android.add_resources android.extra_manifest_application_arguments"
    assert all((apk.MOBILE / spec[option]).exists() for option in paths.split())
    apk.stage(tmp_path / spec["source.dir"])
    version = re.search(spec["version.regex"], (tmp_path / spec["version.filename"]).read_text())[1]
    assert re.fullmatch(r"\d+(\.\d+)*", version)


def test_android_hands_pairing_links_to_the_app():
    filters = (apk.MOBILE / apk.spec()["android.manifest.intent_filters"]).read_text()
    data = ElementTree.fromstring(filters.replace("android:", "")).find("data")
    assert "{scheme}://{host}?".format(**data.attrib) == LINK_PREFIX


def test_a_bundle_that_a_phone_cannot_run_is_not_staged(tmp_path):
    command = [sys.executable, apk.MOBILE / "stage.py", "--bundle", tmp_path]
    for manifest in ("", json.dumps({"recognisers": ["faster-whisper"]})):
        (tmp_path / "manifest.json").write_text(manifest)
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        assert result.returncode == 2
        assert "--recogniser onnx" in result.stderr


def test_the_java_compiles_against_stand_ins_that_have_androids_real_signatures(java_classes):
    members = list(signatures.members((java_classes / "android").rglob("*.class")))
    assert len(members) > 100
    assert [member for member in members if not signatures.in_android(*member)] == []


def test_the_signature_check_notices_a_wrong_name_type_or_kind():
    right = "  public int read(byte[], int, int);"
    assert signatures.in_android("android.media.AudioRecord", right)
    for change in [("read", "reed"), ("byte[]", "int[]"), (", int)", ")"), ("c int", "c void"), ("c ", "c static ")]:
        assert not signatures.in_android("android.media.AudioRecord", right.replace(*change))
