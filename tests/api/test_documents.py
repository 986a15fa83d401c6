"""Tests of documents: syncing a folder, searching, reading, hints, path patterns and the commands."""

import json

import pytest

from quoth import InvalidRequestError, NotFoundError
from quoth_server import documents
from quoth_server.domain import identifiers
from support.command import assert_one_line, quoth
from support.samples import texts

BOILER = "---\ntitle: 'The boiler'\n---\n" + "".join(f"Chore {n} is dull and takes an hour.\n" for n in range(60))
BOILER += "The pressure valve is behind the grey panel.\n" + "Wipe the floor afterwards.\n" * 40


@pytest.fixture
def notes(tmp_path):
    """A folder with two documents, and a hidden file and an image that a sync must skip."""
    files = {"house/boiler.md": BOILER, "garden.txt": "Sow the beans in May.", ".git/x.md": "hidden", "a.png": "no"}
    for name, text in files.items():
        (tmp_path / "notes" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "notes" / name).write_text(text)
    return tmp_path / "notes"


def document_paths(scope, pattern=None):
    return [document.path for document in scope.documents(pattern)]


def test_a_search_gives_the_path_title_lines_and_hints(scope, notes):
    assert scope.sync_documents(notes).added == ["notes/garden.txt", "notes/house/boiler.md"]
    for path, hint in (("notes/house/", "Checked in 2024."), ("notes", "Mine."), ("notes/hou", "Not this.")):
        scope.set_hint(path, hint)
    scope.remember("The pressure valve is a band.")

    best = scope.search_documents("where is the pressure valve?")[0]
    assert best.document.path == "notes/house/boiler.md"
    assert best.document.title == "The boiler"
    assert best.document.hints == ["Mine.", "Checked in 2024."]
    assert best.first_line <= 64 <= best.last_line < best.first_line + 30
    assert best.text == "\n".join(BOILER.split("\n")[best.first_line - 1 : best.last_line])
    assert scope.search_documents("valve", collection="other") == []
    assert ", notes/garden.txt\n[1] Sow the beans in May. (hint: Mine.)" in scope.recall("when to sow beans").prompt

    scope.set_hint("notes", None)
    assert scope.get_documents("boiler.md")[0].document.hints == ["Checked in 2024."]


def test_a_sync_follows_files_as_they_change_go_and_come_back(server, scope, notes):
    (notes / "gone.md").write_text("Quillwort grows here.")
    (notes / "garden.txt").write_text("Bladderwrack is a weed.")
    scope.sync_documents(notes)

    (notes / "gone.md").unlink()
    (notes / "garden.txt").write_bytes("\ufeffSow peas.\r\nThen wait.\r\n".encode())
    synced = scope.sync_documents(notes)
    assert (synced.updated, synced.removed, synced.unchanged) == (["notes/garden.txt"], ["notes/gone.md"], 1)
    assert server.holding("quillwort") == server.holding("bladderwrack") == []
    assert texts(scope.get_documents("garden.txt")) == ["Sow peas.\nThen wait.\n"]

    (notes / "gone.md").write_text("Back again.")
    (notes / "garden.txt").write_text(" \n")
    synced = scope.sync_documents(notes)
    assert (synced.added, synced.removed) == (["notes/gone.md"], ["notes/garden.txt"])


def test_an_unreadable_file_is_reported_and_keeps_its_earlier_text(scope, notes):
    scope.sync_documents(notes)
    (notes / "garden.txt").write_bytes("Café".encode("cp1252"))
    (notes / "nul.md").write_text("a\0b")

    errors = scope.sync_documents(notes).errors
    assert "not in utf-8" in errors["notes/garden.txt"]
    assert "NUL" in errors["notes/nul.md"]
    with pytest.raises(InvalidRequestError, match="cannot read the folder"):
        scope.sync_documents(notes / "unplugged", "notes")
    assert texts(scope.get_documents("*.txt")) == ["Sow the beans in May."]


def test_a_long_document_reads_as_one_and_leaves_nothing_when_it_shrinks(server, scope):
    text = "".join(f"{n:<999}\n" for n in range(1, 450)) + "Zedoary"
    scope.put_document("logs/long.txt", text, wait=False)
    assert texts(scope.get_documents("logs/long.txt")) == [text]
    [lines] = scope.get_documents("long.txt", 200, 201)
    assert lines.text.split() == ["200", "201"]
    assert lines.document.lines == 450
    assert scope.search_documents("zedoary")[0].last_line == 450
    assert texts(scope.get_documents("long.txt", 500)) == [""]

    scope.put_document("logs/long.txt", "Short.", wait=False)
    assert texts(scope.records()) == ["Short."]
    assert server.holding("zedoary") == []


def test_deleting_a_collection_deletes_its_hints_and_spares_other_collections(scope):
    for path in ("a/x.md", "a/b/y.md", "ab/x.md"):
        scope.put_document(path, "I live in Oslo.")
    scope.set_hint("a/b", "Gone too.")
    scope.set_hint("ab", "Kept.")
    assert scope.facts() == []

    assert scope.delete_documents("x.md") == 0
    assert scope.delete_documents("a") == 2
    assert texts(scope.records()) == ["I live in Oslo.", "Kept."]
    with pytest.raises(NotFoundError):
        scope.get_documents("y.md")


def test_a_memory_block_is_not_stored_again_and_other_lines_keep_their_numbers(scope):
    scope.remember("The kiln fires on Mondays.", kind="document", metadata={"path": "not/one.md"})
    block = scope.recall("kiln").prompt
    scope.put_document("n/a.md", f"{block}\nLast.")
    assert document_paths(scope) == ["n/a.md"]
    assert texts(scope.get_documents("a.md")) == ["\n" * block.count("\n") + "\nLast."]


@pytest.mark.parametrize("path", ["loose.md", "a//b.md", "a/../b.md", "/a/b.md", "a/b\n.md", "a/" + "x" * 500])
def test_a_malformed_path_is_refused(scope, path):
    with pytest.raises(InvalidRequestError, match="path"):
        scope.put_document(path, "Text.")


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("n/a.md", "n/a.md"),
        ("n/d/", "n/d/a.md n/d/e/[x].txt"),
        ("a.md", "n/a.md n/d/a.md"),
        ("[x].txt", "n/d/e/[x].txt"),
        ("n/*.md", "n/a.md n/ba.md"),
        ("n/**/a.md", "n/a.md n/d/a.md"),
        ("*.txt", "n/d/e/[x].txt"),
        ("**/" * 100 + "z", ""),
    ],
)
def test_a_pattern_is_a_path_a_folder_an_ending_or_a_glob(pattern, expected):
    assert identifiers.match_paths(pattern, ["n/ba.md", "n/a.md", "n/d/a.md", "n/d/e/[x].txt"]) == expected.split()


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("intro\n\n## Roses ##\n", "Roses"),
        ("Roses\r\n=====\r\n", "Roses"),
        ("---\ntags: a\n# comment\n---\n# C# notes", "C# notes"),
        ("```sh\n# a comment\n```", "my.notes"),
        ("#hashtag", "my.notes"),
    ],
)
def test_the_title_comes_from_the_text_or_else_the_name(text, title):
    assert documents.find_title("n/my.notes.md", text) == title


def test_the_commands_add_sync_search_and_get(server, key, notes, tmp_path):
    def run(*arguments):
        return quoth("documents", *arguments, "--server", server.address, QUOTH_KEY=key)

    assert run("add", notes).stdout == "notes: 2 added, 0 updated, 0 removed, 0 unchanged.\n"
    (tmp_path / "other/notes").mkdir(parents=True)
    assert_one_line(run("add", tmp_path / "other/notes"), "another folder", "--name")

    (notes / "garden.txt").write_text("One.\nSow \x1b[31mpeas.\n")
    assert json.loads(run("sync", "--json").stdout)["updated"] == ["notes/garden.txt"]
    assert run("search", "peas", "--limit", "1").stdout.startswith(
        "notes/garden.txt:1-2  garden\n    One.\n    Sow \\x1b[31m"
    )
    assert run("get", "garden.txt", "--lines", "2").stdout == "Sow \x1b[31mpeas.\n"
    assert run("remove", "notes").stdout == "Erased 2 documents.\n"
    assert_one_line(run("sync"), "documents add")


@pytest.mark.sqlite_only
def test_a_sync_follows_no_link_out_of_its_folder_or_to_a_hidden_file(scope, notes, tmp_path):
    (tmp_path / "private.txt").write_text("Not for the memory.")
    (notes / "outside.txt").symlink_to(tmp_path / "private.txt")
    (notes / "house/hidden.md").symlink_to("../.git/x.md")
    (notes / "house/beans.txt").symlink_to("../garden.txt")
    assert scope.sync_documents(notes).added == ["notes/garden.txt", "notes/house/beans.txt", "notes/house/boiler.md"]


@pytest.mark.sqlite_only
def test_a_folder_whose_drive_is_unmounted_erases_nothing(scope, notes, tmp_path):
    scope.sync_documents(notes)
    notes.rename(tmp_path / "drive")
    notes.mkdir()
    with pytest.raises(InvalidRequestError, match="no text files, so nothing was erased"):
        scope.sync_documents(notes)
    assert len(list(scope.documents())) == 2

    scope.delete_documents("notes")
    assert scope.sync_documents(notes).removed == []
