"""What the findings mean, in plain words."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from feedline._cli.doctor.examination import Findings

_STAGES = {"read": "storage", "cpu": "decoding", "transfer": "the copy to the GPU"}
_NEGLIGIBLE_WAIT = 0.05
_WORTHWHILE_GAIN = 1.2
_FAIR_CPU_SHARE = 0.75


@dataclass(frozen=True)
class Verdict:
    can_feed: bool | None
    """None without a step."""
    limit: str
    """The slowest stage after the first epoch: "read", "cpu" or "transfer"."""
    images_per_second: float
    first_epoch_images_per_second: float
    summary: str
    changes: list[str]


def size_text(size: float) -> str:
    unit = min(max(int(math.log10(max(size, 1)) // 3), 1), 4)
    number = size / 1000**unit
    return f"{number:,.{int(number < 10)}f} {' kMGT'[unit]}B"


def judge(findings: Findings) -> Verdict:
    storage, decoding, job = findings.storage, findings.decoding, findings.job
    later = {"read": storage.concurrent_rate, "cpu": decoding.rate}
    if findings.copy_rate is not None:
        later["transfer"] = findings.copy_rate
    first = later | {"cpu": decoding.first_rate}
    if findings.is_read_once:
        del later["read"]
    limit = min(later, key=later.__getitem__)
    rate, first_rate = later[limit], min(first.values())
    can_feed, summary = _summarise(findings, rate, first_rate, _STAGES[limit])

    # Without a step, there is only the slowest stage to improve on.
    changes: list[str] = []
    is_storage_slow = first["read"] < (job.demand or first["cpu"])
    if is_storage_slow and "read" in later:
        changes += _change_storage(findings)
    if later["cpu"] < job.demand or (not job.demand and limit == "cpu"):
        changes += _change_decoding(findings)
    elif first["cpu"] < job.demand:
        changes.append("Run `feedline index` on the data once, to make the first epoch as fast.")
    if is_storage_slow and "read" not in later:
        changes += (f"For the first epoch only: {way}" for way in _change_storage(findings))
    if later.get("transfer", math.inf) <= max(job.demand, rate):
        changes.append("Check the GPU's PCIe link, and run on the cores of its NUMA node.")
    if can_feed is False and rate >= job.demand and findings.trial:
        changes.append(findings.trial.advice)
    if decoding.bad:
        changes.append("Some samples are bad. `feedline check` lists them all.")
    return Verdict(can_feed, limit, rate, first_rate, summary, changes)


def _summarise(
    findings: Findings, rate: float, first_rate: float, stage: str
) -> tuple[bool | None, str]:
    job, trial = findings.job, findings.trial
    supply = f"{rate:,.0f} samples a second"
    if not job.demand:
        return None, (
            f"This machine can supply {supply}, which feeds steps of "
            f"{1e3 * job.batch_size / rate:,.1f} ms or longer at batch size {job.batch_size}. "
            f"The limit is {stage}. Pass --step-ms to ask about your own step."
        )
    facts = f"It takes {job.demand:,.0f} samples a second, and {stage} allows {rate:,.0f}."
    step = f"a step of {job.step_ms:g} ms at batch size {job.batch_size}"
    if rate < job.demand:
        return False, (
            f"No, this machine cannot feed {step}. {facts} The trainer would wait "
            f"{1 - rate / job.demand:.0%} of the time."
        )
    if first_rate < job.demand:
        return True, (
            f"Yes, from the second epoch on, this machine can feed {step}. {facts} In the first "
            f"epoch the trainer would wait {1 - first_rate / job.demand:.0%} of the time."
        )
    if trial and trial.wait_share > _NEGLIGIBLE_WAIT and trial.bottleneck != "none":
        return False, (
            f"No, this machine did not feed {step}, though each stage alone is fast enough. "
            f"{facts} In a trial the trainer waited {trial.wait_share:.0%} of the time."
        )
    return True, f"Yes, this machine can feed {step}. {facts}"


def _change_storage(findings: Findings) -> Iterator[str]:
    storage = findings.storage
    if storage.sequential_rate > 2 * storage.random_rate and findings.job.recipe == "train":
        yield (
            f'Pass shuffle="blocks": this storage reads neighbouring samples '
            f"{storage.sequential_rate / storage.random_rate:.1f} times as fast as random ones."
        )
    if storage.is_remote and not findings.is_read_once:
        yield (
            f"Give the source {_cache(1.1 * findings.data_bytes, 'cache_limit')} and a cache_dir "
            "on a local SSD, so that each sample is fetched only once."
        )
    wanted = (findings.job.demand or findings.decoding.rate) * storage.sample_bytes
    yield (
        f"Copy the data, about {size_text(findings.data_bytes)}, to storage that gives "
        f"{size_text(wanted)}/s in random reads, such as a local SSD. This gives "
        f"{size_text(storage.concurrent_rate * storage.sample_bytes)}/s."
    )


def _change_decoding(findings: Findings) -> Iterator[str]:
    decoding, demand = findings.decoding, findings.job.demand
    worthwhile = _WORTHWHILE_GAIN * decoding.rate
    if decoding.cores_obtained < _FAIR_CPU_SHARE * decoding.threads:
        yield (
            f"Free the CPU: {decoding.threads} threads got the time of only "
            f"{decoding.cores_obtained:.1f} cores. Other processes or a quota take the rest."
        )
    pixels = findings.samples * decoding.pixel_bytes
    if (decoding.cached_rate or 0) > worthwhile and findings.fits_in_ram(pixels):
        yield (
            f"Pass {_cache(pixels)}, which holds the whole set decoded: "
            f"{decoding.cached_rate:,.0f} samples a second from the second epoch on."
        )
    if (decoding.key_frame_rate or 0) > worthwhile:
        yield (
            f'Give Clip start="key_frame": {decoding.key_frame_rate:,.0f} samples a second, with '
            "clips that vary less. Or encode the videos with more key frames, as with -g 30."
        )
    if (decoding.downscaled_rate or 0) > worthwhile:
        yield (
            f"Start the ops with Decode(downscale=True): {decoding.downscaled_rate:,.0f} samples a "
            "second, with slightly different pixels."
        )
    per_core = decoding.rate / min(decoding.cores_obtained, decoding.threads)
    if demand > per_core * decoding.threads:
        yield (
            f"Give the loader about {math.ceil(demand / per_core)} cores. It has "
            f"{decoding.threads}, and each makes {per_core:,.0f} samples a second."
        )


def _cache(estimate: float, option: str = "cache") -> str:
    return f'{option}="{math.ceil(1.2 * estimate / 1e9)}GB"'
