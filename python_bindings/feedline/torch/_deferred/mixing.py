"""torchvision's MixUp and CutMix of a batch, a row at a time and straight into shared memory."""

from typing import Any

import torch
from torchvision.transforms import v2

from feedline.torch._deferred.memory import empty_for_batch, is_plain
from feedline.torch._deferred.patching import DECLINED, Check, Function, replace


def patch_mixing() -> None:
    replace(v2.MixUp, "transform", _mix_up, _alike(v2.MixUp))
    replace(v2.CutMix, "transform", _cut_mix, _alike(v2.CutMix))


def _alike(kind: Any) -> Check:
    def check(original: Function, faster: Function) -> bool:
        images = torch.arange(180, dtype=torch.float32, device="cpu").sqrt().view(3, 3, 4, 5)
        params = {"labels": None, "batch_size": 3, "lam": 0.3, "box": (1, 2, 3, 4)}
        return bool(torch.equal(original(kind(), images, params), faster(kind(), images, params)))

    return check


def _is_batch(images: Any, params: Any) -> bool:
    return (
        is_plain(images)
        and images.shape[:-3] == (params["batch_size"],)
        and images.is_floating_point()
        and images.is_contiguous()
    )


def _mix_up(self: Any, inpt: Any, params: Any) -> Any:
    if not _is_batch(inpt, params):
        return DECLINED
    share, rows = params["lam"], inpt.unbind()
    mixed, own = empty_for_batch(inpt.shape, inpt.dtype), torch.empty_like(rows[0])
    for place, row in enumerate(mixed.unbind()):
        torch.mul(rows[place - 1], 1.0 - share, out=row).add_(
            torch.mul(rows[place], share, out=own)
        )
    return mixed


def _cut_mix(self: Any, inpt: Any, params: Any) -> Any:
    if not _is_batch(inpt, params):
        return DECLINED
    left, top, right, bottom = params["box"]
    mixed = empty_for_batch(inpt.shape, inpt.dtype).copy_(inpt)
    boxes, partners = mixed[..., top:bottom, left:right], inpt[..., top:bottom, left:right]
    boxes[1:], boxes[0] = partners[:-1], partners[-1]
    return mixed
