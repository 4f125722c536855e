"""The drop-in."""

import contextlib
import copy
import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

import torch

from feedline import _arguments as arguments
from feedline import _core
from feedline._errors import ConfigError, Error
from feedline._sampling.agreement import OwnSeed
from feedline._sampling.iterable import samplers_in
from feedline._sampling.ranks import announce_process_group
from feedline._sources.mixture import Mixture
from feedline.torch._engines import Engine, Engines
from feedline.torch._iteration import Iteration
from feedline.torch._native_engine import NativeEngine
from feedline.torch._order import Order, draw_seed
from feedline.torch._sampled import SampledOrder
from feedline.torch._sharded import ShardedBatches, ShardedSampler
from feedline.torch._streamed import StreamedOrder

T_co = TypeVar("T_co", covariant=True)

_STATE_VERSIONS = (1, 2)
# The native check would come too late, and only keep the loader from the native path.
_THREADS = range(1, 1025)
_HAS_RECENT_TORCH = "in_order" in inspect.signature(torch.utils.data.DataLoader).parameters


class DataLoader(torch.utils.data.DataLoader[T_co]):  # type: ignore[misc]
    """PyTorch's DataLoader, with Feedline's own code making the images.

    A data set that it knows in full runs natively. Any other runs in worker processes, where the
    images that it opens are deferred. The data set is inspected anew for each epoch.

    Args:
        device: Where to deliver batches, named as for fl.Loader. By default they stay on the host.
        distributed: Whether to share each epoch among the ranks, in place of a DistributedSampler.
            A saved state then resumes at any world size.
        seed: With `distributed`, keys the order and the augmentations. By default it is drawn from
            `generator` or PyTorch's own. In a process group, rank 0's counts.
        threads: Native decoding threads. By default, this rank's share of the cores.
        defer: Whether Feedline may make the images. With False, the libraries make them all.
    """

    # The arguments are spelt out and kept under their own names, since trainers rebuild a loader
    # from its signature and its attributes.
    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[Any] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        multiprocessing_context: Any = None,
        generator: Any = None,
        *,
        prefetch_factor: int | None = None,
        persistent_workers: bool = False,
        pin_memory_device: str = "",
        in_order: bool = True,
        device: object = None,
        distributed: bool = False,
        seed: int | None = None,
        threads: int | None = None,
        defer: bool = True,
    ) -> None:
        if not _HAS_RECENT_TORCH:
            raise Error(f"feedline.torch needs PyTorch 2.6 or later, not {torch.__version__}.")
        self._asked_device = device
        self.device = self._resolved_device = _resolve(device)
        self.distributed = arguments.boolean("distributed", distributed)
        self.seed = None if seed is None else arguments.integer("seed", seed, arguments.UINT64)
        if threads is not None:
            threads = arguments.integer("threads", threads, _THREADS)
        self.threads = threads
        self.defer = arguments.boolean("defer", defer)
        if seed is not None and not distributed:
            raise ConfigError("seed= goes with distributed=True. Without it, pass generator=.")
        if isinstance(dataset, Mixture):
            raise ConfigError("a DataLoader would ignore a Mixture's weights. Use fl.Loader.")
        shards = distributed and _needs_sharding(dataset, sampler, batch_sampler)
        if shards:
            rows = arguments.integer("batch_size", batch_size)
            own = OwnSeed(
                draw_seed(generator) if self.seed is None else self.seed, seed is not None
            )
            sampler = ShardedSampler(dataset, rows, bool(shuffle), drop_last, own)
            shuffle = None
        super().__init__(
            *(dataset, batch_size, shuffle, sampler, batch_sampler, num_workers, collate_fn),
            *(pin_memory, drop_last, timeout, worker_init_fn, multiprocessing_context, generator),
            prefetch_factor=prefetch_factor,
            persistent_workers=persistent_workers,
            pin_memory_device=pin_memory_device,
            in_order=in_order,
        )
        if shards:  # PyTorch's __setattr__ refuses it, and its constructor would hide batch_size.
            batches = ShardedBatches(sampler, batch_size, drop_last)
            object.__setattr__(self, "batch_sampler", batches)
        self._engines = Engines()
        self._latest_order: tuple[Any, Order] | None = None  # With the sampler that it is of.

    def __iter__(self) -> Iterator[Any]:
        # "cuda" and "auto" may mean another GPU by now, since a trainer sets its own late.
        if self.device is self._resolved_device:
            self.device = self._resolved_device = _resolve(self._asked_device)
        return Iteration(self)

    @property
    def is_native(self) -> bool:
        """Whether Feedline's threads would make all of the next epoch. explain() says why not."""
        with self._next_engine() as engine:
            return isinstance(engine, NativeEngine)

    def explain(self) -> str:
        """Which path the next epoch would take, and every obstacle to a faster one.

        Before the first batch it finds those by running a few samples in a worker of its own.
        """
        with self._next_engine() as engine:
            return engine.explain(self)

    @property
    def valid(self) -> Any:
        """With distributed=True, a host tensor that is false for the latest batch's filling rows.

        Ranks take equal steps, so one that would get no row repeats a sample. That happens only
        with batch_size=1, or with fewer samples than ranks. Without distributed=True it is None.
        """
        valid = self._order.latest_valid if isinstance(self._order, ShardedSampler) else None
        return None if valid is None else torch.tensor(valid, dtype=torch.bool, device="cpu")

    def state_dict(self) -> dict[str, Any]:
        """Where the latest iteration stands, counting delivered batches only."""
        order = self._order
        return {"version": order.version, "order": order.kind, **order.save()}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Makes the next iteration continue from there. An empty state changes nothing."""
        if isinstance(state_dict, Mapping) and not state_dict:
            return
        if not isinstance(state_dict, Mapping) or "order" not in state_dict:
            raise ConfigError("this is not a state that feedline.torch.DataLoader saved.")
        if state_dict.get("version") not in _STATE_VERSIONS:
            raise ConfigError(
                f"the state has version {state_dict.get('version')}, and this release of Feedline "
                f"reads up to version {_STATE_VERSIONS[-1]}."
            )
        if state_dict["order"] != self._order.kind:
            raise ConfigError(
                f"the state is of a {state_dict['order']!r} order, and this loader's is "
                f"{self._order.kind!r}. Make the loader as the one that saved it was made."
            )
        try:
            self._order.restore(copy.deepcopy(dict(state_dict)))
        except ConfigError:
            raise
        except (KeyError, TypeError, ValueError, RuntimeError) as error:
            raise ConfigError(f"the state is damaged: {error!r}") from error

    @property
    def _order(self) -> Order:
        """It keeps its position for as long as the loader keeps its sampler.

        Users may give a loader another generator at any time, and the subclasses that repeat for
        ever, such as timm's, replace its batch sampler.
        """
        sampler = self.sampler if self.batch_sampler is None else self.batch_sampler
        if self._latest_order is None or sampler is not self._latest_order[0]:
            self._latest_order = sampler, self._make_order(sampler)
        order = self._latest_order[1]
        if isinstance(order, SampledOrder | StreamedOrder):
            order.generator = self.generator
        return order

    def _make_order(self, sampler: Any) -> Order:
        if isinstance(self.dataset, torch.utils.data.IterableDataset):
            return StreamedOrder(self.dataset, self.generator, self.persistent_workers)
        if isinstance(self.sampler, ShardedSampler) and self.sampler.was_made_for(self):
            return self.sampler
        return SampledOrder(sampler, self.generator, self.persistent_workers)

    @contextlib.contextmanager
    def _next_engine(self) -> Iterator[Engine]:
        engine = self._engines.take(self)
        try:
            yield engine
        finally:
            self._engines.give_back(engine)


def _resolve(device: object) -> Any:
    if device is None:
        return None
    announce_process_group()
    return torch.device(_core.select_device(arguments.device_names(device)))


def _needs_sharding(dataset: Any, sampler: Any, batch_sampler: Any) -> bool:
    if isinstance(dataset, torch.utils.data.IterableDataset):
        raise ConfigError(
            "distributed=True needs a data set with indices. An iterable one shares itself out "
            "among the ranks: leave distributed out."
        )
    given = sampler if batch_sampler is None else batch_sampler
    if given is None:
        return True
    if any(isinstance(each, ShardedSampler) for each in samplers_in(given)):
        return False  # A trainer is rebuilding a loader of ours.
    raise ConfigError(
        "distributed=True decides the order, so it takes no sampler. Leave one of them out."
    )
