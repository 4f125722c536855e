"""The arguments that say how a source reads addresses."""

from typing import Any, NamedTuple

from feedline import _arguments as arguments
from feedline._io.cache import CacheDir, encode_cache_dir
from feedline._io.locations import absolute, location

Size = str | int


class RemoteOptions(NamedTuple):
    cache_dir: CacheDir = None
    cache_limit: Size | None = None
    timeout: float | None = None

    def native(self) -> tuple[bytes, str | None, float | None]:
        return (
            encode_cache_dir(self.cache_dir),
            arguments.optional(arguments.size_text, "cache_limit", self.cache_limit),
            arguments.optional(arguments.real, "timeout", self.timeout),
        )

    def for_copy(self) -> dict[str, Any]:
        """As keywords that a pickle can take to a process in another directory."""
        folder = self.cache_dir and absolute(location("cache_dir", self.cache_dir))
        return self._replace(cache_dir=folder)._asdict()
