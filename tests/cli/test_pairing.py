"""Pairing a device: `quoth pair`, and what its link allows, protects and survives."""

import json
from dataclasses import replace

import pytest

from quoth import AuthenticationError, InvalidRequestError, Pairing, PermissionDeniedError, UnavailableError
from quoth_server.api import tls
from quoth_server.data_folder import DataFolder
from support.command import assert_one_line, quoth
from support.relay import Relay
from support.samples import texts
from support.server_process import ServerProcess


@pytest.fixture(scope="module")
def home_server(tmp_path_factory):
    """A server with a self-signed certificate."""
    with ServerProcess(tmp_path_factory.mktemp("home") / "data", "--tls", "auto") as running:
        yield running


@pytest.fixture(scope="module")
def admin(home_server):
    with home_server.connect(ca=home_server.folder / "tls.crt", server_name="quoth.invalid") as memory:
        yield memory


@pytest.fixture(scope="module")
def pairing(admin):
    return Pairing.create(admin, "family & co/día")


def is_private(file):
    """Return whether only its owner has any permission on a file."""
    return file.stat().st_mode & 0o077 == 0


def test_the_printed_link_lets_a_device_use_one_scope_until_its_key_is_revoked(home_server, admin, tmp_path):
    png = tmp_path / "code.png"
    printed = quoth("pair", "--data", home_server.folder, "--scope", "kitchen", "--name", "tablet", "--png", png)
    assert "▄" in printed.stderr
    assert png.read_bytes().startswith(b"\x89PNG")
    assert is_private(png)

    pairing = Pairing.parse(printed.stdout)
    assert (pairing.address, pairing.scope) == (home_server.address, "kitchen")
    assert quoth("remember", "Buy stamps.", QUOTH_SERVER=pairing.link).returncode == 0

    with pairing.connect() as device:
        assert texts(device.scope("kitchen").records()) == ["Buy stamps."]
        with pytest.raises(PermissionDeniedError):
            device.scope("kitchen2").recall("stamps")
        with pytest.raises(PermissionDeniedError):
            device.keys()

        admin.revoke_key(next(key.id for key in admin.keys() if key.name == "tablet"))
        with pytest.raises(AuthenticationError):
            device.scope("kitchen").recall("stamps")


def test_recall_reads_the_scope_of_the_link_unless_another_is_named(admin):
    link = Pairing.create(admin, "shed").link
    admin.scope("shed").remember("The key is under the pot.")
    assert "under the pot" in quoth("recall", "key", QUOTH_SERVER=link).stdout
    assert_one_line(quoth("recall", "key", QUOTH_SERVER=link, QUOTH_SCOPE="default"), "does not reach")


def test_the_certificate_holds_at_any_address_and_hides_the_text(home_server, pairing):
    with Relay(home_server.address) as relay, replace(pairing, address=relay.address).connect() as device:
        assert device.scope(pairing.scope).remember("Project Sandpiper is paused.").status == "STORED"
    assert relay.sent
    assert b"Sandpiper" not in relay.sent
    assert pairing.key.encode() not in relay.sent


def test_a_server_with_another_certificate_of_the_same_name_is_refused(pairing, tmp_path):
    other_certificate = tls.self_signed(DataFolder(tmp_path)).self_signed_certificate
    other_pairing = replace(pairing, certificate=other_certificate)
    with other_pairing.connect(retry_for=0) as device, pytest.raises(UnavailableError):
        device.status()


def test_a_link_outlasts_a_restart(home_server, admin, pairing):
    assert home_server.stop() == 0
    home_server.start()
    with pairing.connect() as device:
        assert device.scope(pairing.scope).remember("Still paired.").status == "STORED"
    assert is_private(home_server.folder / "tls.pem")
    assert pairing.key not in home_server.log + repr(pairing)


def test_a_link_survives_copying_and_any_cut_is_noticed(pairing):
    link = pairing.link
    wrapped_lines = [link[start : start + 70] for start in range(0, len(link), 70)]
    assert Pairing.parse(" " + "\r\n ".join(wrapped_lines) + "\n") == pairing

    for length in range(len(link)):
        with pytest.raises(InvalidRequestError, match="pairing link"):
            Pairing.parse(link[:length])


def test_pairing_needs_a_running_server_and_one_scope(home_server, tmp_path):
    assert_one_line(quoth("pair", "--data", home_server.folder, "--scope", "a*"), "one scope")
    assert json.loads(quoth("remember", "x", "--data", tmp_path, "--json").stdout)["status"] == "STORED"
    assert_one_line(quoth("pair", "--data", tmp_path), "quoth serve")


def test_a_link_in_quotes_works_and_a_mangled_one_is_never_shown(pairing):
    assert Pairing.parse(f'"{pairing.link}"') == pairing
    for mangled in (f"link: {pairing.link}", pairing.link.removeprefix("quoth://")):
        result = quoth("status", QUOTH_SERVER=mangled)
        assert_one_line(result, "not a pairing link")
        assert pairing.key not in result.stderr


def test_a_picture_that_cannot_be_written_costs_no_key(home_server, admin, tmp_path):
    keys_before = admin.keys()
    assert_one_line(quoth("pair", "--data", home_server.folder, "--png", tmp_path / "no/code.png"), "cannot write")
    assert len(admin.keys()) == len(keys_before)
