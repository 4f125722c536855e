"""Judging whether random draws come from one distribution."""

import numpy as np
from scipy import stats

UNLIKELY = 1e-4


def least_likelihood(ours, theirs):
    """Of two lists of draws, each a row of traits, by the trait in which they differ most."""
    return stats.ks_2samp(ours, theirs, method="asymp").pvalue.min()


def likelihood_of_areas(ours, theirs):
    """Each area is (top, left, height, width)."""

    def traits(areas):
        top, left, height, width = np.transpose(areas)
        shape = [height * width, height - width, np.arctan2(height, width).round(6)]
        return np.transpose([top, left, height, width, top + height, left + width, *shape])

    return least_likelihood(traits(ours), traits(theirs))
