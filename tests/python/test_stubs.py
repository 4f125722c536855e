"""The stubs are written by hand, so they are compared with the native module."""

import ast
import enum
import re
from pathlib import Path

from feedline import _core


def arity(function):
    return len(function.args.posonlyargs) + len(function.args.args)


def declared(body):
    """Each name's members if it is a class, its number of arguments if a function, or None."""
    found = {}
    for node in body:
        if isinstance(node, ast.ClassDef):
            found[node.name] = declared(node.body)
        elif isinstance(node, ast.FunctionDef) and node.name[0] != "_":
            found[node.name] = arity(node)
        elif isinstance(node, ast.AnnAssign):
            found[node.target.id] = None
        elif isinstance(node, ast.Assign) and node.targets[0].id[0] != "_":  # An enum's member.
            found[node.targets[0].id] = None
    return found


def bound(member):
    if hasattr(member, "__nb_signature__"):
        [(signature, _, _)] = member.__nb_signature__
        untyped = re.sub(r"ndarray\[[^]]*]", "object", signature)  # That is not Python.
        return arity(ast.parse(f"{untyped}: ...").body[0])
    if isinstance(member, enum.EnumMeta):
        return dict.fromkeys(member.__members__)
    if member is _core or isinstance(member, type):
        return {name: bound(value) for name, value in vars(member).items() if name[0] != "_"}
    return None


def test_names_and_argument_counts_agree():
    stubs = Path(_core.__file__).with_name("_core").glob("*.pyi")
    assert declared(ast.parse("".join(stub.read_text() for stub in stubs)).body) == bound(_core)
