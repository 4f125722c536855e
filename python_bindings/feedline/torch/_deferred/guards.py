"""Changes a function's syntax tree, so that a deferred array can pass through it but not leak.

    image = cv2.imread(path)         image = bind(cv2.imread, path)()
    if self.augment:                 if self.augment:
        augment(image=image)             real(bind(augment, image=image)())
    return image                     return real(image)

Only the variables and calls that lead to an `image=` argument are touched. Nothing is assumed of
them: bind() sees at run time what is called.
"""

import ast
from collections.abc import Iterator
from typing import Any

GUARDS = "<the guards of Feedline>"
"""Replace this constant with what has bind() and real(). So they need no name in the function."""

# With these, a variable could be read where no guard stands.
_LEAKING_NODES = ast.Global, ast.Nonlocal, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef
_LEAKING_NAMES = {"locals", "vars", "eval", "exec", "f_locals", "breakpoint", "set_trace"}


def add_guards(function: ast.FunctionDef | ast.Lambda, *, guards_result: bool) -> bool:
    """Says whether it could. Without `guards_result`, the function may return a deferred array."""
    body: list[Any] = function.body if isinstance(function.body, list) else [function.body]
    nodes = [node for part in body for node in ast.walk(part)]
    if any(map(_may_leak, nodes)):
        return False
    ends = [value for node in nodes for value in _image_arguments(node)]
    if not guards_result:
        ends += [node.value for node in nodes if isinstance(node, ast.Return) and node.value]
    if not ends:
        return False
    guards = _Guards(_variables_behind(ends, nodes), guards_result)
    body = [guards.visit(part) for part in body]
    function.body = body if isinstance(function, ast.FunctionDef) else body[0]
    return True


def _may_leak(node: ast.AST) -> bool:
    name = getattr(node, "id", None) or getattr(node, "attr", None)
    return isinstance(node, _LEAKING_NODES) or name in _LEAKING_NAMES


def _variables_behind(ends: list[ast.expr], nodes: list[ast.AST]) -> set[str]:
    """Those through which an array may reach `ends`, but for any that `+=` or the like reads."""
    names: set[str] = set()
    while new := {name for end in ends for name in _roots(end)} - names:
        names |= new
        ends = [value for node in nodes for name, value in _assignments(node) if name in new]
    changed = (node.target for node in nodes if isinstance(node, ast.AugAssign))
    return names - {target.id for target in changed if isinstance(target, ast.Name)}


def _roots(node: ast.expr) -> list[str]:
    """The `x` in `f(x[key].copy(), y)`."""
    match node:
        case ast.Name(name):
            return [name]
        case ast.Subscript(inner) | ast.Call(ast.Attribute(inner, "copy"), [], []):
            return _roots(inner)
        case ast.Call(args=[inner, *_]):
            return _roots(inner)
        case ast.IfExp(_, one, other):
            return _roots(one) + _roots(other)
    return []


def _assignments(node: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    match node:
        case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value) if value:
            yield name, value


def _image_arguments(node: ast.AST) -> list[ast.expr]:
    keywords = node.keywords if isinstance(node, ast.Call) else []
    return [keyword.value for keyword in keywords if keyword.arg == "image"]


class _Guards(ast.NodeTransformer):
    """What visit() gives is never a deferred array. What _deferred() gives may be one."""

    def __init__(self, variables: set[str], guards_result: bool) -> None:
        self._variables, self._guards_result = variables, guards_result

    def visit(self, node: ast.AST) -> Any:
        if any(name in self._variables for name, _ in _assignments(node)):
            return self._with_deferred_value(node)
        match node:
            case ast.Return(value=ast.expr()) if not self._guards_result:
                return self._with_deferred_value(node)
            case ast.Name(name, ast.Load()) if name in self._variables:
                return _call("real", node, [node])
            case ast.Call() if _image_arguments(node):
                return _call("real", node, [self._deferred(node)])
            case ast.Attribute(ast.Name(), "shape", ast.Load()):
                return node
            case ast.Compare(ast.Name(), [ast.Is() | ast.IsNot()], [ast.Constant(None)]):
                return node
        return self.generic_visit(node)

    def _deferred(self, node: ast.expr) -> Any:
        match node:
            case ast.Name():
                return node
            case ast.Subscript():
                node.slice = self.visit(node.slice)
                return self._with_deferred_value(node)
            case ast.IfExp(test, one, other):
                choice = ast.IfExp(self.visit(test), self._deferred(one), self._deferred(other))
                return ast.copy_location(choice, node)
            case ast.Call(ast.Attribute(attr="copy") as method, [], []):
                self._with_deferred_value(method)
                return node
            case ast.Call(function, args, keywords) if args or _image_arguments(node):
                args = [*map(self._deferred, args[:1]), *map(self.visit, args[1:])]
                for each in keywords:
                    each.value = (self._deferred if each.arg == "image" else self.visit)(each.value)
                if isinstance(function, ast.Attribute) and function.end_lineno:
                    # In a chain of methods, a traceback names the line of the one that failed.
                    node.lineno, node.col_offset = function.end_lineno, 0
                bound = _call("bind", node, [self.visit(function), *args], keywords)
                return ast.copy_location(ast.Call(bound, [], []), node)
        return self.visit(node)

    def _with_deferred_value(self, node: Any) -> Any:
        node.value = self._deferred(node.value)
        return node


def _call(
    name: str, place: ast.AST, args: list[ast.expr], keywords: list[ast.keyword] | None = None
) -> ast.Call:
    function = ast.Attribute(ast.Constant(GUARDS), name, ast.Load())
    return ast.copy_location(ast.Call(function, args, keywords or []), place)
