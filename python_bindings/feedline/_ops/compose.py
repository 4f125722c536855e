"""Ops made of other ops."""

from collections.abc import Iterable, Mapping, Sequence

from feedline import _core
from feedline._arguments import integer, real, refuse, several, text
from feedline._ops.base import Op, natives, op_list


class Compose(Op):
    """Runs the ops in order, exactly as the same ops in a plain list do."""

    def __init__(self, transforms: Iterable[Op]) -> None:
        self._build(lambda ops: _core.compose(natives(ops)), op_list("transforms", transforms))

    @property
    def transforms(self) -> list[Op]:
        return op_list("transforms", self._arguments[0])


class RandomApply(Op):
    """Runs all of the ops with probability `p`, and else none."""

    def __init__(self, transforms: Iterable[Op], p: float = 0.5) -> None:
        self._build(
            lambda ops, chance: _core.random_apply(natives(ops), chance),
            op_list("transforms", transforms),
            real("p", p),
        )


class RandomChoice(Op):
    """Runs one of the ops, in proportion to `p`, or each as often.

    It is drawn for each sample, unless the ops mix rows, as MixUp and CutMix do. It is then drawn
    once for each batch.
    """

    def __init__(self, transforms: Iterable[Op], p: Sequence[float] | None = None) -> None:
        listed = op_list("transforms", transforms)
        self._build(
            lambda ops, weights: _core.random_choice(natives(ops), weights or []),
            listed,
            None if p is None else several(real, "p", p, (len(listed),)),
        )


class Views(Op):
    """Several augmented views of each image, from one decode.

    The ops before it run once, and the ops after it run on every view. In the batch, a field of
    shape (N, count, C, H, W) for each name takes the image's place.

    Args:
        groups: A count and a list of ops for each name, as in
            ``{"global": (2, ops), "local": (8, small_ops)}``.
    """

    def __init__(self, groups: Mapping[str, tuple[int, Iterable[Op]]]) -> None:
        wanted = 'a count and a list of ops for each name, such as {"global": (2, ops)}'
        if not isinstance(groups, Mapping):
            refuse("groups", wanted, groups)
        checked = {}
        for name, group in groups.items():
            if not isinstance(group, tuple | list) or len(group) != 2:
                refuse("groups", wanted, groups)
            checked[text("each name", name)] = integer("count", group[0]), op_list("ops", group[1])
        self._build(
            lambda named: _core.views(
                [(name, count, natives(ops)) for name, (count, ops) in named.items()]
            ),
            checked,
        )
