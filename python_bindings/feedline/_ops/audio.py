"""The ops on sounds. Where torchaudio has one, its arguments have that one's names."""

from collections.abc import Iterable, Sequence
from typing import Any

from feedline import _core
from feedline._arguments import boolean, integer, listed, optional, real, refuse, several, text
from feedline._ops.base import Op


class Resample(Op):
    """Gives `rate` samples a second.

    It is flat up to 90% of the highest frequency that both rates hold, and damps all above that
    frequency by 96 dB. A sound that has the rate already is left as it is.
    """

    def __init__(self, rate: int) -> None:
        self._build(_core.resample, integer("rate", rate))


class Mono(Op):
    """Averages a sound's channels. The batch then has no axis for them."""

    def __init__(self) -> None:
        self._build(_core.mono)


class Stereo(Op):
    """Repeats a single channel, and leaves two as they are. A sound with more is a bad sample."""

    def __init__(self) -> None:
        self._build(_core.stereo)


class AudioCrop(Op):
    """Keeps a window of the sound, and only that is decoded.

    Args:
        seconds: The window's length.
        start: "random", "center", or a number of seconds.
        pad: Whether silence follows a sound that is too short. ``audio_count`` says where.
    """

    def __init__(self, seconds: float, start: str | float = "random", pad: bool = True) -> None:
        self._build(
            _core.audio_crop,
            real("seconds", seconds),
            text("start", start) if isinstance(start, str) else real("start", start),
            boolean("pad", pad),
        )


class Gain(Op):
    """Amplifies by `db` decibels: a number, or (low, high) to draw from. It does not clip."""

    def __init__(self, db: float | Sequence[float]) -> None:
        given = several(real, "db", db, (1, 2))
        self._build(lambda bounds: _core.gain(*bounds), (given[0], given[-1]))


class SpeedPerturb(Op):
    """Plays the sound faster by one of `factors`, each as often, which changes its pitch too."""

    def __init__(self, factors: Iterable[float] = (0.9, 1.0, 1.1)) -> None:
        self._build(
            _core.speed_perturb, [real("each factor", each) for each in listed("factors", factors)]
        )


class LogMel(Op):
    """Gives a log-mel spectrogram of shape (n_mels, frames), of the mean of the channels.

    Args:
        sample_rate: A sound of another rate is refused, so put Resample first.
        n_fft: The size of the Fourier transform.
        win_length: That of the periodic Hann window; `n_fft` by default.
        hop_length: The samples from one frame to the next; half the window by default.
        f_min: Where the lowest band starts, in hertz.
        f_max: Where the highest ends; half the rate by default.
        n_mels: How many bands there are.
        power: 2 weighs powers, and 1 magnitudes.
        center: Whether frame n is centred on sample ``n * hop_length``, or starts there.
        pad_mode: What centred frames see beyond the sound: "reflect", or "constant" for zeros.
        norm: "slaney" divides each band by its width, as librosa does.
        mel_scale: "htk", or librosa's "slaney".
        log: "ln", "log10" or "db".
        floor: The least number that the logarithm is taken of.
        dynamic_range: Raises each result to the sound's greatest less this, as ``top_db`` does.
        offset: Each result then becomes ``(x + offset) * scale``.
        scale: See `offset`.
        drop_last_frame: As Whisper does.
    """

    def __init__(
        self,
        sample_rate: int = 16000,
        n_fft: int = 400,
        win_length: int | None = None,
        hop_length: int | None = None,
        f_min: float = 0.0,
        f_max: float | None = None,
        n_mels: int = 80,
        power: float = 2,
        center: bool = True,
        pad_mode: str = "reflect",
        norm: str | None = None,
        mel_scale: str = "htk",
        log: str = "ln",
        floor: float = 1e-10,
        dynamic_range: float | None = None,
        offset: float = 0.0,
        scale: float = 1.0,
        drop_last_frame: bool = False,
    ) -> None:
        if real("power", power) not in (1, 2):
            refuse("power", "1 or 2", power)
        if optional(text, "norm", norm) not in (None, "slaney"):
            refuse("norm", '"slaney" or None', norm)
        self._build(
            _log_mel,
            integer("sample_rate", sample_rate),
            integer("n_fft", n_fft),
            optional(integer, "win_length", win_length),
            optional(integer, "hop_length", hop_length),
            real("f_min", f_min),
            optional(real, "f_max", f_max),
            integer("n_mels", n_mels),
            int(power),
            boolean("center", center),
            text("pad_mode", pad_mode),
            norm,
            text("mel_scale", mel_scale),
            text("log", log),
            real("floor", floor),
            optional(real, "dynamic_range", dynamic_range),
            real("offset", offset),
            real("scale", scale),
            boolean("drop_last_frame", drop_last_frame),
        )

    @classmethod
    def whisper(cls, n_mels: int = 80) -> "LogMel":
        """Whisper's features. Its large-v3 and turbo models take 128 bands."""
        return cls(
            hop_length=160,
            n_mels=n_mels,
            norm="slaney",
            mel_scale="slaney",
            log="log10",
            dynamic_range=8,
            offset=4,
            scale=0.25,
            drop_last_frame=True,
        )


def _log_mel(*arguments: Any) -> _core.Op:
    """The native module takes `norm` as a flag."""
    values = list(arguments)
    values[10] = values[10] is not None
    return _core.log_mel(*values)


class SpecAugment(Op):
    """Masks random runs of a spectrogram's frames and bands. It leaves a crop's padding alone.

    Args:
        n_time_masks: How many runs of frames are masked.
        time_mask_param: The width of each is drawn uniformly, from 0 to this.
        n_freq_masks: Likewise, for bands.
        freq_mask_param: Likewise.
        p: The most of the frames that one mask may cover.
        zero_masking: Whether masks have zeros, and not the features' mean.
    """

    def __init__(
        self,
        n_time_masks: int = 2,
        time_mask_param: int = 100,
        n_freq_masks: int = 2,
        freq_mask_param: int = 27,
        p: float = 1.0,
        zero_masking: bool = False,
    ) -> None:
        self._build(
            _core.spec_augment,
            integer("n_time_masks", n_time_masks),
            integer("time_mask_param", time_mask_param),
            integer("n_freq_masks", n_freq_masks),
            integer("freq_mask_param", freq_mask_param),
            real("p", p),
            boolean("zero_masking", zero_masking),
        )


class LengthBuckets(Op):
    """Batches sounds of like length, so that little is padded.

    It sorts them by duration into `count` buckets of equally many, and changes no sound. Making a
    loader opens every file, unless the cache folder has its length already.
    """

    def __init__(self, count: int = 16) -> None:
        self._build(_core.length_buckets, integer("count", count))
