"""Checks compiled Java against chaquopy-stubs-android, which has Android's real signatures as Python stubs."""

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
    """Yield the class name and javap's line for each public or protected member, except default constructors."""
    listing = subprocess.check_output([program("javap"), "-protected", *class_files], text=True)
    for owner, body in re.findall(r"(?:class|interface) ([\w.$]+).*\{\n((?:  .*\n)*)", listing):
        yield from ((owner, line) for line in body.splitlines() if f" {owner}()" not in line)


def in_android(owner, line):
    """Return whether Android's class `owner` has the field, method or constructor that javap's line describes."""
    static, result, name, arguments = _MEMBER.match(line).groups()
    for node in _class_stub(owner).body:
        if arguments is None and isinstance(node, ast.AnnAssign) and node.target.id == name:
            annotation = ast.unparse(node.annotation)
            return bool(static) == ("ClassVar" in annotation) and _mentions_type(annotation, result, _IN_PYTHON)
        if isinstance(node, ast.FunctionDef) and node.name == (name if result else "__init__"):
            parameters = [*node.args.posonlyargs, *node.args.args, *filter(None, [node.args.vararg])]
            stub_types = [ast.unparse(argument.annotation) for argument in parameters if argument.annotation]
            java_types = arguments.split(", ") if arguments else []
            if (
                bool(static) == ("staticmethod" in map(ast.unparse, node.decorator_list))
                and _mentions_type(ast.unparse(node.returns), result or "void", _IN_PYTHON)
                and len(stub_types) == len(java_types)
                and all(_mentions_type(*pair, _AS_ARGUMENT) for pair in zip(stub_types, java_types, strict=True))
            ):
                return True
    return False


def _mentions_type(annotation, java_type, spellings):
    """Return whether a stub's annotation mentions a Java type, under its entry in `spellings` or its short name."""
    word = spellings.get(java_type) or re.split(r"[.$]", java_type)[-1]
    boundary = r"\b" if word.isalpha() else ""
    return bool(re.search(rf"(?<![A-Za-z]){re.escape(word)}{boundary}", annotation))


def _class_stub(owner):
    """Return the syntax tree of a Java class's stub."""
    package, _, nested = owner.rpartition(".")
    node = _package_stub(package)
    for name in nested.split("$"):
        node = next(child for child in node.body if isinstance(child, ast.ClassDef) and child.name == name)
    return node


@functools.cache
def _package_stub(package):
    path = "/".join(["android-stubs", *package.split(".")[1:], "__init__.pyi"])
    return ast.parse(importlib.metadata.distribution("chaquopy-stubs-android").locate_file(path).read_text())
