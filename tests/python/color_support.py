"""Running ops on pixels in memory, and comparing draws with their expected shares."""

import numpy as np
from PIL import Image
from scipy import stats

import feedline as fl


def draw(ops, pixels, count=1):
    """`count` results for one image of shape (height, width, channels)."""
    transform = fl.Transform(ops, layout="NHWC", seed=0)
    return np.array([transform(pixels) for _ in range(count)])


def on_pillow(change, pixels):
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    return np.atleast_3d(change(image))


def dull_noise(height=24, width=32):
    """Noise with a range of its own in each channel, so that every change of colour shows."""
    random = np.random.default_rng(0)
    shares = random.beta(2, 3, (height, width, 3))
    return ((10, 40, 25) + shares * (240, 170, 200)).astype(np.uint8)


def match(results, outcomes):
    """Pairs each distinct result with the nearest of `outcomes`, a list of (pixels, probability).

    Returns the absolute differences of each pair, and the likelihood of the results' counts.
    """
    shares = {}
    for pixels, share in outcomes:
        if share > 0:
            shares[pixels.tobytes()] = shares.get(pixels.tobytes(), 0) + share
    expected = np.array([np.frombuffer(key, np.uint8) for key in shares], np.int16)
    seen = {}
    for result in results:
        seen[result.tobytes()] = seen.get(result.tobytes(), 0) + 1

    counts, differences = np.zeros(len(expected)), []
    for key, count in seen.items():
        distances = np.abs(expected - np.frombuffer(key, np.uint8))
        nearest = distances.sum(axis=1).argmin()
        counts[nearest] += count
        differences.append(distances[nearest])
    likelihood = stats.chisquare(counts, len(results) * np.array([*shares.values()])).pvalue
    return np.array(differences), likelihood
