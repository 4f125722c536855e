"""Keeps the passwords and signatures in addresses out of pickles, checkpoints and logs."""

from typing import Any

from feedline._errors import ConfigError
from feedline._io.locations import absolute, shown


class HoldsCredentials:
    """Copies keep the credentials, and so does multiprocessing's pickler, which serves workers.

    Any other pickle has only what may be shown. Pickles name the subclasses, so they cannot move.
    """

    __slots__ = ()
    _reduce_for_worker: Any

    def __init__(self) -> None:
        # Not at the top, since few programs need it.
        from multiprocessing.reduction import ForkingPickler

        ForkingPickler.register(type(self), type(self)._reduce_for_worker)

    def __deepcopy__(self, memo: object) -> Any:
        return self


class PrivateAddress(HoldsCredentials):
    """An address with credentials, which a source takes as it would a path."""

    __slots__ = ("_shown", "_whole")

    def __init__(self, public: str, whole: str | None = None) -> None:
        super().__init__()
        self._shown, self._whole = public, whole

    def __fspath__(self) -> str:
        if self._whole is None:
            raise ConfigError(
                f"the password and the query of {self._shown} were left out of the pickle, as they "
                "may be secret. Make the source again, from the whole address."
            )
        return self._whole

    def __repr__(self) -> str:
        return f"PrivateAddress({self._shown!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return PrivateAddress, (self._shown,)

    def _reduce_for_worker(self) -> tuple[Any, ...]:
        return PrivateAddress, (self._shown, self._whole)


def has_credentials(path: str) -> bool:
    """Any query counts, since nothing tells a token from a harmless parameter."""
    if not path.lower().startswith(("http://", "https://")):
        return False
    return "?" in path or "@" in path.split("/")[2]


def for_pickle(path: str) -> str | PrivateAddress:
    """A path or an address, as a source keeps it in order to be opened again."""
    return PrivateAddress(shown(path), path) if has_credentials(path) else absolute(path)
