"""Holding compiled Java against chaquopy-stubs-android, which has Android's real signatures as Python stubs."""

import ast
import functools
import importlib.metadata
import re
import subprocess

from support.harness import program

_MEMBER = re.compile(
    r"  (?:public|protected) (static )?(?:final |abstract )?(?:<T> )?(?:([^ (]+) )?([\w.$]+)(?:\((.*)\))?"
)
_IN_PYTHON = {"void": "None", "boolean": "bool", "java.lang.String": "str"}
_AS_ARGUMENT = {
    "int": "jint",
    "boolean": "jboolean",
    "byte[]": "JavaArrayJByte",
    "int[]": "JavaArrayJInt",
    "java.lang.String[]": "JavaArray[java.lang.String]",
    "java.lang.String...": "java.lang.String",
    "java.lang.Class<?>": "Type[",
    "java.lang.Class<T>": "Type[",
}


def members(class_files):
    """Each public or protected one that is not a default constructor, as its class's name and javap's line."""
    listing = subprocess.check_output([program("javap"), "-protected", *class_files], text=True)
    for owner, body in re.findall(r"(?:class|interface) ([\w.$]+).*\{\n((?:  .*\n)*)", listing):
        yield from ((owner, line) for line in body.splitlines() if f" {owner}()" not in line)


def in_android(owner, line):
    static, result, name, arguments = _MEMBER.match(line).groups()
    for node in _stub(owner).body:
        if arguments is None and isinstance(node, ast.AnnAssign) and node.target.id == name:
            annotation = ast.unparse(node.annotation)
            return bool(static) == ("ClassVar" in annotation) and _names(annotation, result, _IN_PYTHON)
        if isinstance(node, ast.FunctionDef) and node.name == (name if result else "__init__"):
            given = [*node.args.posonlyargs, *node.args.args, *filter(None, [node.args.vararg])]
            theirs = [ast.unparse(argument.annotation) for argument in given if argument.annotation]
            ours = arguments.split(", ") if arguments else []
            if (
                bool(static) == ("staticmethod" in map(ast.unparse, node.decorator_list))
                and _names(ast.unparse(node.returns), result or "void", _IN_PYTHON)
                and len(theirs) == len(ours)
                and all(_names(*pair, _AS_ARGUMENT) for pair in zip(theirs, ours, strict=True))
            ):
                return True
    return False


def _names(annotation, java_type, spellings):
    word = spellings.get(java_type) or re.split(r"[.$]", java_type)[-1]
    return bool(re.search(rf"(?<![A-Za-z]){re.escape(word)}" + (r"\b" if word.isalpha() else ""), annotation))


def _stub(owner):
    package, _, nested = owner.rpartition(".")
    node = _module(package)
    for name in nested.split("$"):
        node = next(child for child in node.body if isinstance(child, ast.ClassDef) and child.name == name)
    return node


@functools.cache
def _module(package):
    path = "/".join(["android-stubs", *package.split(".")[1:], "__init__.pyi"])
    return ast.parse(importlib.metadata.distribution("chaquopy-stubs-android").locate_file(path).read_text())
