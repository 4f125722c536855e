"""timm's choice of augmentations, from the same draws at less cost. The rest of it is Pillow's."""

from typing import Any

import numpy as np
from timm.data.auto_augment import RandAugment

from feedline.torch._deferred.patching import DECLINED, Function, replace


def patch() -> None:
    replace(RandAugment, "__call__", _rand_augment, _draws_alike)


def _rand_augment(self: Any, img: Any) -> Any:
    """NumPy's choice() makes an array of the ops for each image, and then draws as this does."""
    if self.choice_weights is not None:
        return DECLINED
    for place in np.random.randint(0, len(self.ops), self.num_layers).tolist():
        img = self.ops[place](img)
    return img


def _draws_alike(original: Function, faster: Function) -> bool:
    policy = RandAugment([lambda text, digit=digit: text + digit for digit in "0123456"], 9)
    state, outcomes = np.random.get_state(), set()
    for function in (original, faster):
        outcomes.add((function(policy, ""), np.random.random()))
        np.random.set_state(state)
    return len(outcomes) == 1
