"""A source in Python, for tests."""

import feedline as fl


class Listed(fl.Source):
    """Serves a list of samples. An exception among them is raised."""

    def __init__(self, samples, **kinds):
        self.samples = list(samples)
        self.kinds = kinds

    def __len__(self):
        return len(self.samples)

    def __getitem__(self, index):
        if isinstance(self.samples[index], BaseException):
            raise self.samples[index]
        return self.samples[index]


def whole(source, ops=(), **options):
    """All of a source as one batch of arrays."""
    with fl.Loader(source, ops, batch_size=len(source), **options) as loader:
        return next(iter(loader)).to_numpy()
