"""What batches hold, as plain values that compare with ==."""

import numpy as np

import feedline as fl


def rows(batches):
    """(index, label, pixels) for each valid row."""
    found = []
    for batch in batches:
        data = batch.to_numpy()
        columns = zip(batch.valid, batch.indices, data["label"], data["image"], strict=True)
        found += [
            (index, label, image.tobytes()) for valid, index, label, image in columns if valid
        ]
    return found


def epoch(loader, number):
    loader.set_epoch(number)
    return rows(loader)


def columns(source, ops=(), **options):
    """Each field of a whole epoch, as one array or one list."""
    options = {"batch_size": 7, "layout": "NHWC", "seed": 0, **options}
    with fl.Loader(source, ops, **options) as loader:
        batches = [{**batch.to_numpy(), "indices": batch.indices} for batch in loader]
    return {
        name: [row for batch in batches for row in batch[name]]
        if isinstance(first, list)
        else np.concatenate([batch[name] for batch in batches])
        for name, first in batches[0].items()
    }


def resumes_on(saved_on, other, ops=()):
    """Whether a state that was saved on one source loads on the other."""
    with (
        fl.Loader(saved_on, ops, batch_size=1) as first,
        fl.Loader(other, ops, batch_size=1) as second,
    ):
        try:
            second.load_state_dict(first.state_dict())
        except fl.ConfigError:
            return False
    return True
