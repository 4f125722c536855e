"""What decides a loader's batches and remembers its place, whichever engine makes them."""

import abc
import base64
import hashlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch

State = dict[str, Any]

# torchdata's names, which Accelerate also writes to.
YIELDED = "_num_yielded"
FINISHED = "_iterator_finished"


class Step(NamedTuple):
    """One batch to make."""

    indices: Any
    key: int | list[int]
    """Keys its native augmentations: one number, or one for each row."""


class Epoch(abc.ABC):
    """One pass. It is made by iter(), and has no effect on the loader's state until it starts."""

    @abc.abstractmethod
    def start(self) -> Iterator[Step]:
        """The batches that remain. They are drawn ahead of their delivery."""

    @abc.abstractmethod
    def generator(self) -> Any:
        """A new torch.Generator, from which to seed this pass's workers."""

    @abc.abstractmethod
    def advance(self) -> None:
        """Counts a batch as delivered."""

    def finish(self) -> None:  # noqa: B027
        """Notes that the consumer has met the end."""


class Order(abc.ABC):
    kind: str
    """Its name in a saved state."""
    version = 1
    """Of the state that it saves."""

    @abc.abstractmethod
    def new_epoch(self, loader: Any) -> Epoch:
        """Neither keeps the loader, whose threads would then outlive their use."""

    @abc.abstractmethod
    def can_start_early(self) -> bool:
        """Whether nothing between iter() and the first next() can change the epoch."""

    @abc.abstractmethod
    def save(self) -> State: ...

    @abc.abstractmethod
    def restore(self, state: State) -> None: ...


def require_keys(state: State, *keys: str) -> None:
    if missing := [key for key in keys if key not in state]:
        raise KeyError(*missing)


def length_of(thing: Any) -> int | None:
    try:
        return len(thing)
    except (TypeError, NotImplementedError):  # It has none, or wraps something that has none.
        return None


def mix(*numbers: int) -> int:
    """Hashes them into a seed."""
    digest = hashlib.blake2b(" ".join(map(str, numbers)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little")


def draw_seed(generator: Any) -> int:
    """Draws as PyTorch's loader does for its workers, which leaves the generator as that does."""
    return int(torch.empty((), dtype=torch.int64).random_(generator=generator))


def seeded(seed: int) -> Any:
    return torch.Generator(torch.get_default_device()).manual_seed(seed)


def fork_of(generator: Any) -> Any:
    """One that will draw what `generator`, or else the global one, draws next."""
    if generator is None and torch.get_default_device().type != "cpu":
        return seeded(draw_seed(None))  # PyTorch's loader would refuse the CPU's.
    return (generator or torch.default_generator).clone_state()


def save_generator(generator: Any) -> str:
    """As text, so that a state suits JSON."""
    return base64.b64encode(generator.get_state().numpy()).decode()


def restore_generator(generator: Any, text: str) -> Any:
    return generator.set_state(
        torch.frombuffer(bytearray(base64.b64decode(text)), dtype=torch.uint8)
    )
