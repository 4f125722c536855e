"""Videos, sounds and poses on a GPU. test_fake_cuda.py also runs these on the stand-in for CUDA.

A GPU host may lack FFmpeg, so all but one take frames and waveforms that are decoded already.
"""

import numpy as np
import pytest

import feedline as fl

pytestmark = pytest.mark.skipif(not fl.devices(), reason="it needs a GPU")

MEAN, STD = (0.4, 0.5, 0.6), (0.2, 0.3, 0.4)
NORMALIZE = fl.Normalize(MEAN, STD)
CROP = fl.RandomResizedCrop((9, 14))
ERASE = fl.RandomErasing(0.7, value="random")
IMAGE_OPS = {
    "levels": [CROP],
    "half": [CROP, fl.Normalize(MEAN, STD, "float16")],
    "grey": [CROP, fl.Grayscale(), fl.Normalize(0.5, 0.2)],
    "erased": [CROP, NORMALIZE, ERASE],
    "mixup": [CROP, NORMALIZE, ERASE, fl.MixUp(num_classes=5)],
    "cutmix": [CROP, NORMALIZE, ERASE, fl.CutMix(num_classes=5)],
    "padded": [fl.Resize(10), NORMALIZE, fl.PadToLargest(4)],
    "padded first": [fl.Resize(10), fl.PadToLargest(4), NORMALIZE],
    "buckets": [fl.Buckets([(8, 16), (16, 8)]), NORMALIZE, ERASE],
    "views": [fl.Views({"a": (2, [CROP]), "b": (3, [fl.RandomCrop(5)])}), NORMALIZE, ERASE],
}


class Samples(fl.Source):
    """Five, whose one field is named for its kind."""

    def __init__(self, kind, make, **others):
        self.kinds = {kind: kind}
        self.rows = [{kind: make(index), "label": index, **others} for index in range(5)]

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, index):
        return self.rows[index]


def frames(index):
    sides = (20, 30) if index % 2 else (30, 20)
    return np.random.default_rng(index).integers(0, 256, (4 + index, *sides, 3), np.uint8)


def waveform(index):
    return np.random.default_rng(index).normal(0, 0.2, (2, 1000 + 777 * index)).astype(np.float32)


def assert_like_the_cpus(source, ops, **options):
    """Returns the explanation of the GPU's loader."""
    options = {"batch_size": 3, "shuffle": True, "seed": 0, **options}
    with (
        fl.Loader(source, ops, device="cuda:0", **options) as gpu,
        fl.Loader(source, ops, device="cpu", **options) as cpu,
    ):
        for batch, expected in zip([*gpu, *gpu], [*cpu, *cpu], strict=True):
            data = batch.to_numpy()
            assert list(data) == list(expected.to_numpy())
            for name, array in expected.to_numpy().items():
                assert (batch[name].device, batch[name].strides) == (
                    "cuda:0",
                    expected[name].strides,
                )
                np.testing.assert_array_equal(data[name], array, strict=True, err_msg=name)
        return gpu.explain()


@pytest.mark.parametrize("name", IMAGE_OPS)
@pytest.mark.parametrize("clips", [None, 2])
@pytest.mark.parametrize(
    ("layout", "channels_first"),
    [
        ("NCHW", False),
        ("NCHW", True),
        ("NHWC", False),
        ("channels_last", False),
        ("channels_last", True),
    ],
)
def test_clips_have_the_cpus_values(layout, channels_first, clips, name):
    ops = [fl.Clip(3, step=2, clips=clips, channels_first=channels_first), *IMAGE_OPS[name]]
    explanation = assert_like_the_cpus(Samples("video", frames), ops, layout=layout)
    assert ("on cuda:0" in explanation) == (name != "levels")


@pytest.mark.parametrize(
    "ops",
    [
        [],
        [fl.Mono(), fl.SpeedPerturb()],
        [fl.Resample(8000), fl.AudioCrop(0.1)],
        [fl.LengthBuckets(2), fl.LogMel(), fl.SpecAugment()],
        [fl.AudioCrop(1), fl.LogMel.whisper()],
    ],
)
def test_sounds_have_the_cpus_values(ops):
    assert_like_the_cpus(Samples("audio", waveform, audio_rate=16000), ops)


@pytest.mark.parametrize("clips", [None, 2])
def test_a_file_and_its_sound_have_the_cpus_values(clips):
    files = pytest.importorskip("media_files", reason="it needs FFmpeg, which the GPU kit lacks")
    source = Samples("video", lambda index: files.video(index % 2, with_sound=index % 2 == 0))
    clip = fl.Clip(3, step=2, clips=clips, channels_first=True, audio=True)
    assert_like_the_cpus(source, [clip, fl.Resample(16000), fl.LogMel(), *IMAGE_OPS["mixup"]])


def test_a_mosaic_of_poses():
    random = np.random.default_rng(0)
    source = fl.Arrays(
        image=random.integers(0, 256, (5, 20, 30, 3), np.uint8),
        boxes=np.float32([[[2, 3, 25, 18]]] * 5),
        keypoints=np.float32([[[[9, 9, 2], [20, 12, 1]]]] * 5),
        oriented_boxes=np.float32([[[[2, 9], [12, 3], [25, 12], [15, 18]]]] * 5),
    )
    ops = [fl.Mosaic(16), fl.CenterCrop(16), fl.RandomHorizontalFlip(), fl.SanitizeBoundingBoxes()]
    assert_like_the_cpus(source, [fl.Decode(flip_idx=[1, 0]), *ops, NORMALIZE])
