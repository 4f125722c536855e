"""Lists what users' programs may rely on. released_api.txt holds the listing of the last release.

To add what is new to that file, before a release:

    PYTHONPATH=build/test/python python tests/python/public_api.py
"""

import ast
import contextlib
import dataclasses
import dis
import inspect
import io
import json
import re
import sys
import tempfile
from pathlib import Path

import feedline as fl
import feedline.albumentations
import feedline.torch
from feedline import _cli

RELEASED = Path(__file__).with_name("released_api.txt")
HEADER = "# Written by public_api.py. A line changes or goes only with a step in CHANGELOG.md.\n"
SOURCES = Path(__file__).parents[2] / "src"

# Only Feedline makes these, so their constructors are no promise.
RESULTS = {"Batch", "CacheUsage", "CheckReport", "GpuInfo", "Limits", "Prefetcher", "Tensor"}
PROTOCOLS = {
    *("__len__", "__getitem__", "__iter__", "__next__", "__enter__", "__call__"),
    *("__array__", "__dlpack__"),
}


def listing():
    return [*python_names(), *flags(), *keys(), *variables()]


def broken(released, now):
    """What a program that was written to `released` could trip over."""
    facts = {fact for line in now for fact in promises(line)}
    lost = [fact for line in released for fact in promises(line) if fact not in facts]
    before, after = required(released), required(now)
    for name in before.keys() & after.keys():
        lost += [f"{name} works without {new}" for new in sorted(after[name] - before[name])]
    return lost


def released_lines():
    return RELEASED.read_text().splitlines()[1:]


def python_names():
    for module in (fl, feedline.torch, feedline.albumentations):
        for name in sorted(module.__all__):
            path, thing = f"{module.__name__}.{name}", getattr(module, name)
            if isinstance(thing, type):
                yield from describe_class(path, thing)
            else:
                yield path + signature(thing)


def describe_class(path, kind):
    is_made_by_users = kind.__name__ not in RESULTS and inspect.isfunction(kind.__init__)
    yield path + (signature(kind.__init__, is_method=True) if is_made_by_users else "")
    # What a public base has, is listed there.
    own = [kind, *(base for base in kind.__mro__ if re.match(r"feedline.*\._", base.__module__))]
    for base in (base for each in own for base in each.__bases__):
        if base not in own and base is not object:
            yield f"{path} is a {base.__module__.partition('.')[0]}.{base.__name__}"
    members = {name: member for each in reversed(own) for name, member in vars(each).items()}
    names = members.keys() | attributes(kind, members.values())
    for name in sorted(name for name in names if name[0] != "_" or name in PROTOCOLS):
        is_method = inspect.isfunction(members.get(name))
        yield f"{path}.{name}" + (signature(members[name], is_method=True) if is_method else "")


def attributes(kind, members):
    """Those of instances, which the class itself does not have."""
    if dataclasses.is_dataclass(kind):
        return {field.name for field in dataclasses.fields(kind)}
    steps = (step for f in filter(inspect.isfunction, members) for step in dis.get_instructions(f))
    return {step.argval for step in steps if step.opname == "STORE_ATTR"}


def signature(function, is_method=False):
    parameters = list(inspect.signature(function).parameters.values())[is_method:]
    return str(inspect.Signature([each.replace(annotation=each.empty) for each in parameters]))


def flags():
    for command in _cli.COMMANDS:
        [commands] = _cli.make_parser(command)._subparsers._group_actions
        for action in commands.choices[command]._actions[1:]:  # The first is --help.
            for flag in action.option_strings or [action.dest.upper()]:
                # A default that depends on the data is only in the help.
                stated = re.findall(r"by default (\d+), or", action.help or "")
                default = "".join(f", by default {it}" for it in stated or [action.default] if it)
                yield f"feedline {command} {flag}{default}"
                yield from (f"feedline {command} {flag} {word}" for word in action.choices or ())


def keys():
    with fl.Loader(fl.Arrays(label=[0]), batch_size=1, distributed=False) as loader:
        yield from (f"feedline.Loader.stats gives {key}" for key in loader.stats())
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pixel.ppm").write_bytes(b"P6 1 1 255\nRGB")
        briefly = [folder, "--seconds=0", "--batch-size=1", "--threads=1", "--device=cpu"]
        runs = {"bench": briefly, "doctor": briefly, "check": [folder], "cache": []}
        for command, words in runs.items():
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                _cli.main([command, *words, "--json", f"--cache-dir={folder}/.cache"])
            report = json.loads(printed.getvalue())
            yield from (f"feedline {command} --json gives {key}" for key in report)


def variables():
    files = [*SOURCES.rglob("*.cpp"), *SOURCES.rglob("*.h")]
    text = "".join(file.read_text("utf-8") for file in files)
    return sorted(f"${name}" for name in set(re.findall(r'"(FEEDLINE_[A-Z_]+)"', text)))


def parse(line):
    """The name, and if it is a function, its arguments."""
    name, bracket, rest = line.partition("(")
    return name, ast.parse(f"def f({rest}: ...").body[0].args if bracket else None


def defaults(arguments):
    """For each named argument; None where it has none."""
    positional = arguments.posonlyargs + arguments.args
    lacking = [None] * (len(positional) - len(arguments.defaults))
    values = lacking + arguments.defaults + arguments.kw_defaults
    pairs = zip(positional + arguments.kwonlyargs, values, strict=True)
    return {argument.arg: value and ast.unparse(value) for argument, value in pairs}


def promises(line):
    name, arguments = parse(line)
    yield name
    if arguments is None:
        return
    for place, argument in enumerate(arguments.posonlyargs + arguments.args):
        yield f"{name} takes {argument.arg} in place {place}"
    for argument in arguments.args + arguments.kwonlyargs:
        yield f"{name} takes {argument.arg} by name"
    for argument, default in defaults(arguments).items():
        if default is not None:
            yield f"{name} has {argument}={default}"
    if arguments.kwarg:
        yield f"{name} takes any names"


def required(lines):
    return {
        name: {argument for argument, default in defaults(arguments).items() if default is None}
        for name, arguments in map(parse, lines)
        if arguments is not None
    }


if __name__ == "__main__":
    lines = listing()
    if RELEASED.exists() and (lost := broken(released_lines(), lines)):
        sys.exit("\n".join(["These no longer hold, so nothing is written:", *lost]))
    RELEASED.write_text(HEADER + "".join(f"{line}\n" for line in lines))
