"""A Python source of the samples that it is given."""

import feedline as fl


class Rows(fl.Source):
    def __init__(self, *samples, **kinds):
        self.samples, self.kinds = samples, kinds

    def __len__(self):
        return len(self.samples)

    def __getitem__(self, index):
        return self.samples[index]


def load(source, ops=(), **options):
    """Each sample's fields, from batches of one."""
    with fl.Loader(source, ops, batch_size=1, **{"layout": "NHWC", "seed": 0, **options}) as loader:
        return [{name: rows[0] for name, rows in batch.to_numpy().items()} for batch in loader]
