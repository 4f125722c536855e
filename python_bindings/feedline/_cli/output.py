"""The output of commands. The progress bar is our own, since NumPy is the only dependency."""

import sys
import time

_WIDTH = 30


class ProgressBar:
    """On standard error. A terminal gets one line, redrawn; a log gets a line now and then."""

    def __init__(self, title: str, total: int) -> None:
        self._title = title
        self._total = total
        self._done = 0
        self._in_place = sys.stderr.isatty()
        self._started = self._drawn = time.monotonic()

    def advance_to(self, done: int) -> None:
        self._done = done
        if time.monotonic() - self._drawn >= (0.1 if self._in_place else 10):
            self._draw(final=False)

    def print(self, message: str) -> None:
        """Writes a line that stays above the bar."""
        self._write(message, keep=True)

    def __enter__(self) -> "ProgressBar":
        return self

    def __exit__(self, *exception: object) -> None:
        self._draw(final=True)

    def _draw(self, final: bool) -> None:
        self._drawn = time.monotonic()
        rate = self._done / max(self._drawn - self._started, 1e-6)
        bar = "#" * (_WIDTH * self._done // max(self._total, 1))
        left = "" if final or not rate else f", {(self._total - self._done) / rate:.0f} s left"
        self._write(
            f"{self._title} [{bar:<{_WIDTH}}] {self._done}/{self._total}, {rate:.0f}/s{left}",
            keep=final,
        )

    def _write(self, line: str, keep: bool) -> None:
        erase = "\r\x1b[K" if self._in_place else ""
        end = "\n" if keep or not self._in_place else ""
        print(erase + line, end=end, file=sys.stderr, flush=True)


def printable(text: str) -> str:
    """A file's name need not be valid in any encoding."""
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)
