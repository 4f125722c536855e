"""The loader."""

import functools
import json
import operator
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NoReturn

from numpy.typing import ArrayLike

from feedline import _arguments as arguments
from feedline import _core, _exit
from feedline._callbacks.callback import Callback
from feedline._errors import ConfigError, DataError, StorageError, warn
from feedline._io.cache import CacheDir, encode_cache_dir
from feedline._ops.base import Op, natives, op_list
from feedline._runtime.batch import Batch, Origin
from feedline._sampling.agreement import OwnSeed
from feedline._sampling.iterable import IterableSampler, as_sampler
from feedline._sampling.placement import Pass, Placement, RankOptions, order_options
from feedline._sampling.sampler import Sampler, SamplerCalls
from feedline._sampling.seeds import draw_seed
from feedline._sources.base import Source, check_source, classes_of, native_source
from feedline._sources.combined import skeleton_of

if TYPE_CHECKING:
    from feedline._workers.rows import Workers

_MOST_WORKERS = 1024

# What to do in place of the options of PyTorch's DataLoader.
_FOR_PYTORCH_USERS = {
    "drop_last": 'Pass last_batch="drop"',
    "num_workers": "Leave it out, or pass threads, or workers for a source in Python",
    "prefetch_factor": "Leave it out, or pass prefetch",
    "persistent_workers": "Leave it out: the threads outlast each epoch",
    "pin_memory": 'Pass device="cuda", which pins and copies ahead',
    "generator": "Pass seed",
    "batch_sampler": "Pass it as sampler",
    "collate_fn": "Use a Map, or feedline.torch.DataLoader",
}


class Loader:
    """Turns a source and a list of ops into batches. It starts to prefetch at once.

    Each iteration is one epoch. It starts at the beginning of the next one, even if the last was
    abandoned, unless set_epoch() or load_state_dict() says otherwise. Among several ranks, a look
    at the first batch alone does not count.

    Args:
        source: The data set.
        ops: Applied to each image in order. Decoding is implied.
        batch_size: Rows per batch on this rank.
        shuffle: Whether to permute the whole data set anew each epoch. "blocks" mixes runs of
            neighbouring samples instead, for storage that seeks slowly.
        seed: Keys the order and every augmentation. By default it is drawn from PyTorch's
            generator, or at random, and a restored state brings its own. In a process group, rank
            0's counts. Without one, ranks that shuffle must all be given the same.
        weights: One for each sample. An epoch is then as many draws with replacement, in
            proportion to them, whatever `shuffle` says.
        last_batch: "short", "drop", or "pad" to the full size with invalid rows.
        rank: This process's place among `world_size`.
        world_size: How many processes share each epoch.
        distributed: Whether to take both from torch.distributed or the launcher's variables.
            The process group may be made later than the loader.
        device: "cpu", "cuda" (PyTorch's current GPU), "cuda:N", "auto", or a list of devices
            among which each batch is split.
        layout: "NCHW", "NHWC", or "channels_last" for NCHW's shape with NHWC's strides.
        threads: Decoding threads. By default as few as keep up, within this rank's share of cores.
        prefetch: Batches made ready ahead. By default a few, and more if they come unevenly.
        on_error: "raise" gives a DataError in place of a bad sample's batch. "replace" puts a good
            sample in its row, marks that invalid, warns, and lists it in `errors`.
        max_errors: With more replacements in an epoch, their batches raise after all. By default
            1% of this rank's epoch, and at least 10.
        cache: RAM for keeping samples, such as "8GB": decoded if the whole set fits so, else as
            they are read. It never changes a batch.
        reads_in_flight: For slow storage, the most reads at once. The loader uses as many as the
            latency calls for. With 0, the decoding threads do all reads.
        read_ahead: For slow storage, the most bytes read ahead of the decoding threads.
        seek_index: Whether to remember where each JPEG's rows and columns start, and from then on
            decode only the crop. It never changes a batch.
        cache_dir: Where that index is kept. By default FEEDLINE_CACHE_DIR, else the user's cache
            folder.
        sampler: Decides the order, in place of `shuffle` and `weights`: an fl.Sampler, one of
            PyTorch's samplers, or a list of indices.
        workers: Processes that run the sources and Maps that are written in Python, each with its
            own copy of them. With 0, the loader's threads do, under the GIL. It never changes a
            batch.
        start_method: How those start: "fork", "spawn" or "forkserver". By default as
            multiprocessing's do.
    """

    _allocate: Callback | None = None  # A subclass's, for the buffers of host batches.
    _workers: "Workers | None" = None

    @arguments.with_hints(_FOR_PYTORCH_USERS)
    def __init__(
        self,
        source: Source,
        ops: Iterable[Op] = (),
        *,
        batch_size: int,
        shuffle: bool | str = False,
        seed: int | None = None,
        weights: ArrayLike | None = None,
        last_batch: str = "short",
        rank: int | None = None,
        world_size: int | None = None,
        distributed: bool | None = None,
        device: object = "cpu",
        layout: str = "NCHW",
        threads: int | None = None,
        prefetch: int | None = None,
        on_error: str = "raise",
        max_errors: int | None = None,
        cache: str | int | None = None,
        reads_in_flight: int | None = None,
        read_ahead: str | int = "512MB",
        seek_index: bool = True,
        cache_dir: CacheDir = None,
        sampler: Sampler | Iterable[Any] | None = None,
        workers: int = 0,
        start_method: str | None = None,
    ) -> None:
        check_source("source", source)
        self._source = source
        listed = tuple(op_list("ops", ops))
        ranks = RankOptions(
            arguments.optional(arguments.integer, "rank", rank),
            arguments.optional(arguments.integer, "world_size", world_size),
            arguments.optional(arguments.boolean, "distributed", distributed),
        )
        order = None if sampler is None else as_sampler(sampler)
        calls = None if order is None else SamplerCalls(order, type(sampler).__name__)
        iterable = self._iterable = order if isinstance(order, IterableSampler) else None
        drawn_seed = iterable.seed if iterable else None
        if iterable and iterable.ranks and ranks == (None, None, None):
            ranks = RankOptions(*iterable.ranks, None)
        if seed is None:
            own_seed = OwnSeed(draw_seed() if drawn_seed is None else drawn_seed, is_given=False)
        else:
            own_seed = OwnSeed(arguments.integer("seed", seed, arguments.UINT64), is_given=True)
        count = functools.partial(arguments.optional, arguments.integer)
        options = {
            **order_options(batch_size, shuffle, own_seed, weights, last_batch, calls),
            "device": arguments.device_names(device),
            "layout": arguments.text("layout", layout),
            "threads": count("threads", threads),
            "prefetch": count("prefetch", prefetch),
            "on_error": arguments.text("on_error", on_error),
            "max_errors": None
            if max_errors is None
            else arguments.integer("max_errors", max_errors, arguments.INT64),
            "cache": arguments.size_text("cache", 0 if cache is None else cache),
            "reads_in_flight": count("reads_in_flight", reads_in_flight),
            "read_ahead": arguments.size_text("read_ahead", read_ahead),
            "seek_index": arguments.boolean("seek_index", seek_index),
            "cache_dir": encode_cache_dir(cache_dir),
            "allocate": self._allocate,
            "workers": arguments.integer("workers", workers, range(_MOST_WORKERS + 1)),
        }
        try:
            native, steps = self._make_natives(listed, options, start_method)
            # It also keeps the ops alive, which those in Python need.
            self._origin = Origin(classes_of(source), listed, layout, skeleton_of(source))
            make = functools.partial(_core.loader, native, steps, options)
            self._placement = Placement(make, ranks, own_seed)
        except BaseException:
            self._close_workers()
            raise
        if iterable and iterable.ranks:  # It has its own seed, so the ranks need no common one.
            self._placement.call("take_seed", own_seed.value)
        _exit.close_at_exit(self)

    def _make_natives(
        self, ops: tuple[Op, ...], options: dict[str, Any], start_method: str | None
    ) -> tuple[_core.Source, list[_core.Op]]:
        """Workers start before any sample is read, so that each opens its own lazy handles."""
        if options["workers"] > 0:
            from feedline._workers import rows  # Only now, since multiprocessing is large.

            if targets := rows.find_targets(self._source, ops):
                pool = self._workers = rows.Workers(self, targets, options["workers"], start_method)
                if options["threads"] is None:
                    options["threads"] = pool.threads
                return pool.native_source(self._source), [pool.native_op(op) for op in ops]
            warn("workers has no effect: no source or op is written in Python. Leave it out.")
            options["workers"] = 0
        return native_source("source", self._source), natives(ops)

    def _close_workers(self) -> None:
        if self._workers is not None:
            self._workers.close()

    def __len__(self) -> int:
        """Batches in a whole epoch, the same on every rank."""
        if (size := self._placement.placed().size()) is None:
            raise TypeError("the loader has no length, since its sampler has none")
        return size

    def __iter__(self) -> Iterator[Batch]:
        """The native iterator where it will do, since its next() runs no Python code."""
        self._follow_sampler()
        if self._placement.needs_checks():
            return _CheckedEpoch(self)
        return self._epoch(self._placement.native)

    def _follow_sampler(self) -> None:
        """A call of a PyTorch sampler's set_epoch() counts as one of ours."""
        if self._iterable and (epoch := self._iterable.take_users_epoch()) is not None:
            self.set_epoch(epoch)

    def _epoch(self, native: _core.Loader) -> Iterator[Batch]:
        return _core.epoch(native, self, Batch, self._origin)

    def peek(self) -> Batch | None:
        """The batch that would be delivered next, without delivering it. It is yours to change.

        It is None only if the next iteration would be empty.
        """
        self._follow_sampler()
        native = self._placement.seeded().peek()
        return None if native is None else Batch(native, self._origin)

    def set_epoch(self, epoch: int) -> None:
        """Makes the next iteration this epoch. A restored position in that same epoch is kept."""
        self._placement.set_epoch(arguments.integer("epoch", epoch, arguments.INT64))

    @property
    def next_epoch(self) -> int:
        """The epoch that the next iteration begins or continues: where a resumed loop starts."""
        return self._placement.placed().next_epoch()

    @property
    def sampler(self) -> SimpleNamespace:
        """For trainers that call ``loader.sampler.set_epoch``, as Lightning does."""
        return SimpleNamespace(set_epoch=self.set_epoch)

    def state_dict(self) -> dict[str, Any]:
        """Where the loader stands, counting delivered batches only.

        It is JSON-serialisable, and the same on every rank.
        """
        state: dict[str, Any] = json.loads(self._placement.seeded().save())
        return state

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Makes the next iteration continue from there, at any world size or batch size.

        A loader that was given no seed takes the state's. Raises ConfigError if it comes from
        another seed, shuffle, weights, sampler or data set.
        """
        try:
            text = json.dumps({**state_dict}, default=operator.index)
        except (TypeError, ValueError):
            text = None
        if text is None:
            arguments.refuse("state_dict", "what state_dict() returned", state_dict)
        self._placement.restore(text)

    @property
    def source(self) -> Source:
        """The data set."""
        return self._source

    @property
    def errors(self) -> list[DataError]:
        """The bad samples that were replaced in the batches delivered so far, each listed once."""
        return self._placement.native.errors()

    def stats(self) -> dict[str, Any]:
        """Counts, waits, times, memory and hit rates; the `bottleneck`, and `advice` on it."""
        return self._placement.native.stats()

    def trace(self, file: str | os.PathLike[str]) -> AbstractContextManager[Any]:
        """Records what the loader's threads do into `file`, for Perfetto.

        It goes on until stop_trace() or close(), or until the result leaves its ``with`` block.
        """
        self._placement.call("trace", arguments.path("file", file))
        recording = ExitStack()
        recording.callback(self.stop_trace)
        return recording

    def stop_trace(self) -> None:
        """Ends the recording. Raises Error if some of it could not be written."""
        self._placement.forget("trace")
        self._placement.native.stop_trace()

    def explain(self) -> str:
        """What happens to a sample, and where, in a few lines of text."""
        return self._placement.seeded().explain()

    @property
    def device(self) -> str:
        """Where batches are, such as "cuda:0". With several devices, the first."""
        return self.devices[0]

    @property
    def devices(self) -> list[str]:
        """The device of each of a batch's parts."""
        return self._placement.placed().devices()

    def trim(self) -> None:
        """Frees the buffers that the ring grew by while batches were held."""
        self._placement.native.trim()

    def close(self) -> None:
        """Stops the threads and workers, and frees the ring. Batches that you hold stay valid."""
        try:
            self._placement.close()
        finally:
            self._close_workers()

    def __enter__(self) -> "Loader":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        size = self._placement.placed().size()
        batches = "batches" if size is None else f"{size} batches"
        return f"<Loader of {self._source!r}: {batches}, for {', '.join(self.devices)}>"

    def __reduce__(self) -> NoReturn:
        raise ConfigError(
            "a Loader has threads, so it cannot be pickled or copied. Make one in each process, "
            "and save its position with state_dict()."
        )


class _CheckedEpoch:
    """An iteration that checks, batch by batch, that the ranks stay in one order."""

    def __init__(self, loader: Loader) -> None:
        self._loader = loader
        self._batches = loader._epoch(loader._placement.native)  # It refuses a closed loader.
        self._pass: Pass[_core.Loader] | None = None

    def __iter__(self) -> "_CheckedEpoch":
        return self

    def __next__(self) -> Batch:
        if self._pass is None:
            self._pass = self._loader._placement.begin_pass()
            self._batches = self._loader._epoch(self._pass.native)
        self._pass.check_rank()
        try:
            batch = next(self._batches)
        except StopIteration:
            self._pass.finish()
            raise
        except DataError as error:
            if not isinstance(error, StorageError):  # It takes the place of a batch.
                self._pass.advance()
            raise
        self._pass.advance()
        return batch
