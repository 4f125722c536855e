"""Which frames a Clip takes, and what the ops and the loader make of them."""

import pickle
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import feedline as fl
from videos import X264, Videos, encode, load, numbers_of, remux, whole

FRAMES, RATE = 48, 24
TIMES = np.arange(FRAMES) / RATE - 1e-6
NORMALIZE = fl.Normalize((0.4, 0.5, 0.6), (0.2, 0.3, 0.4))


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return encode(tmp_path_factory.mktemp("videos") / "video.mp4", f"{X264} -g 10 -sc_threshold 0")


@pytest.fixture(scope="module")
def frames(path):
    return whole(path, FRAMES)[0]


@pytest.fixture
def chosen(path, frames):
    """The numbers of the frames in each row. One that is not valid is given as its negative."""

    def choose(clip, rows=1, **fields):
        batch = load([{"video": path, **fields}] * rows, clip)
        numbers = numbers_of(batch, TIMES) - 1
        np.testing.assert_array_equal(batch["video"], frames[numbers])
        return np.where(batch["video_valid"], numbers, -numbers)

    return choose


@pytest.mark.parametrize(
    ("clip", "fields", "expected"),
    [
        (fl.Clip(3, start=5), {}, [5, 6, 7]),
        (fl.Clip(3, step=4, start="center"), {}, [19, 23, 27]),
        (fl.Clip(4, step=20), {}, [0, 20, 40, -47]),
        (fl.Clip(2, start=100), {}, [-47, -47]),
        (fl.Clip(4, fps=10, start=1), {}, [1, 3, 5, 8]),
        (fl.Clip(4, fps=48, start=46), {}, [46, 46, 47, 47]),
        (fl.Clip(3, fps=1), {}, [0, 24, -47]),
        (fl.Clip(4, spread=True, start="center"), {}, [6, 18, 30, 42]),
        (fl.Clip(2, step=7, clips=3), {}, [[0, 7], [20, 27], [40, 47]]),
        (fl.Clip(2, fps=4, clips=2), {}, [[0, 6], [41, 47]]),
        (fl.Clip(2, clips=1), {}, [[23, 24]]),
        (fl.Clip(2, spread=True, clips=2), {}, [[6, 30], [18, 42]]),
        (fl.Clip(4, times="at"), {"at": [1.0, 0.0416, 1.01, 2.5]}, [24, 1, 24, -47]),
        (fl.Clip(1, times="at"), {"at": 0.5}, [12]),
        (fl.Clip(2, times="at"), {"at": [-0.5, 0.25], "video_start": 1.0}, [-24, 30]),
        (fl.Clip(3, step=3), {"video_start": 0.5, "video_end": 0.75}, [12, 15, -17]),
        (fl.Clip(2, start=1), {"video_start": 0.4167, "video_end": np.nan}, [11, 12]),
        (fl.Clip(4, spread=True), {"video_start": 1.875}, [45, 46, 47, -47]),
    ],
)
def test_the_frames_that_are_chosen(chosen, clip, fields, expected):
    assert chosen(clip, **fields)[0].tolist() == expected
    assert pickle.loads(pickle.dumps(clip)) == clip == eval(f"fl.{clip!r}")


def test_random_starts_cover_all_that_fit(chosen):
    assert set(chosen(fl.Clip(2, step=40), 100)[:, 0]) == set(range(8))
    assert set(chosen(fl.Clip(2, fps=0.6), 100)[:, 0]) == set(range(8))
    assert set(chosen(fl.Clip(2, step=15, start="key_frame"), 60)[:, 0]) == {0, 10, 20, 30}
    spread = chosen(fl.Clip(12, spread=True), 60)
    assert [set(column) for column in spread.T] == [
        set(part) for part in np.arange(48).reshape(12, 4)
    ]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"frames": 0}, "frames"),
        ({"step": 0}, "step"),
        ({"fps": float("nan")}, "fps"),
        ({"step": 2, "fps": 5}, "only one of"),
        ({"start": -1}, "start"),
        ({"start": "middle"}, '"random", "center", "key_frame"'),
        ({"start": 1.5}, "start"),
        ({"start": 0, "clips": 2}, "leave start out"),
        ({"start": 3, "spread": True}, "with spread"),
        ({"times": "at", "clips": 2}, "chooses every frame"),
    ],
)
def test_wrong_arguments(arguments, complaint):
    with pytest.raises(fl.ConfigError, match=complaint):
        fl.Clip(**{"frames": 4, **arguments})


@pytest.mark.parametrize(
    ("ops", "complaint"),
    [
        ([fl.Resize(8)], "begin the ops with a Clip"),
        ([fl.Clip(2), fl.Clip(2)], "only once"),
        ([fl.Clip(2, times="at")], "needs a field of that name"),
        ([fl.Decode(dtype="uint16"), fl.Clip(2)], "decoded to 8 bits"),
    ],
)
def test_wrong_lists_of_ops(path, ops, complaint):
    with pytest.raises(fl.ConfigError, match=complaint):
        load([path], *ops)


def test_a_clip_needs_a_video(photos):
    with pytest.raises(fl.ConfigError, match="works on videos"):
        fl.Loader(fl.ImageFolder(photos), [fl.Clip(2)], batch_size=1)


@pytest.mark.parametrize(
    ("bounds", "complaint"),
    [((5.0, 6.0), "no frames from 5 s to 6 s"), ((1.0, 0.5), "starts at 1 s")],
)
def test_a_part_without_frames_is_a_bad_sample(path, bounds, complaint):
    with pytest.raises(fl.DataError, match=complaint):
        load([{"video": path, "video_start": bounds[0], "video_end": bounds[1]}], fl.Clip(1))


def as_images(rows, *ops, **options):
    """What the ops make of images. An idle op takes Clip's place, so that their draws agree."""
    return load(rows, fl.RandomApply([], p=0), *ops, kinds={"image": "image"}, **options)


@pytest.mark.parametrize("layout", ["NCHW", "NHWC", "channels_last"])
@pytest.mark.parametrize(
    "ops",
    [
        [
            fl.RandomResizedCrop(24),
            fl.RandomHorizontalFlip(),
            NORMALIZE,
            fl.RandomErasing(1, value="random"),
        ],
        [
            fl.RandAugment(),
            fl.ColorJitter(0.4, 0.4, 0.4, 0.1),
            fl.RandomRotation(30),
            fl.GaussianBlur(5),
        ],
        [fl.RandomCrop(40, padding=8), fl.Grayscale()],
        [fl.Buckets([(16, 32), (32, 16)], random_crop=True)],
        [fl.RandomResize(20, 40), fl.PadToLargest(), NORMALIZE],
        [fl.Resize(32), NORMALIZE, fl.MixUp(num_classes=6)],
        [fl.Resize(32), fl.CutMix(num_classes=6)],
    ],
)
def test_every_frame_gets_the_draws_of_one_image(path, frames, ops, layout):
    rows = [{"video": path, "label": label} for label in range(6)]
    clips = load(rows, fl.Clip(3, step=9, start=2), *ops, layout=layout)
    for place, frame in enumerate(frames[[2, 11, 20]]):
        images = as_images(
            [{"image": frame, "label": label} for label in range(6)], *ops, layout=layout
        )
        np.testing.assert_array_equal(clips["video"][:, place], images["image"])
        np.testing.assert_array_equal(clips["label"], images["label"])


SIDES = {"wide": (16, 32), "tall": (32, 16)}


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    """Each file is named for its shape as a player shows it."""
    root = tmp_path_factory.mktemp("shapes")
    for container in ("mp4", "mkv", "avi", "ts"):
        encode(root / f"wide.{container}", frames=6, size="64x32")
        encode(root / f"tall.{container}", frames=6, size="32x64")
    remux(root / "wide.mp4", root / "tall.turned.mp4", after="-metadata:s:v rotate=90")
    return root


def sides_in_buckets(source, *ops, **options):
    ops = [*ops, fl.Clip(2, clips=2), fl.Buckets(list(SIDES.values())), NORMALIZE]
    with fl.Loader(source, ops, batch_size=3, shuffle=True, **options) as loader:
        sides = {
            index: tuple(batch["video"].shape[-2:])
            for batch in loader
            for index, is_valid in zip(batch.indices, batch.to_numpy()["valid"], strict=True)
            if is_valid
        }
    return [sides.get(index) for index in range(len(source))]


def test_buckets_group_videos_by_their_upright_shape(shapes, tmp_path):
    files = sorted(shapes.iterdir())
    expected = [SIDES[file.name[:4]] for file in files]
    folder = fl.VideoFolder(shapes)
    for _ in ("measured", "cached"):
        assert sides_in_buckets(folder, cache_dir=tmp_path) == expected
    assert sides_in_buckets(Videos([file.read_bytes() for file in files])) == expected
    expected[files.index(shapes / "tall.turned.mp4")] = SIDES["wide"]
    assert sides_in_buckets(folder, fl.Decode(orient=False), cache_dir=tmp_path) == expected
    arrays = [np.zeros((3, *sides, 3), np.uint8) for sides in expected]
    assert sides_in_buckets(Videos(arrays)) == expected


def test_a_stand_in_for_a_bad_video_is_fitted_to_its_bucket(shapes):
    source = Videos([b"no video", *[shapes / "tall.mp4"] * 3])
    with pytest.warns(fl.FeedlineWarning):
        sides = sides_in_buckets(source, on_error="replace")
    assert sides == [None, *[SIDES["tall"]] * 3]


def test_views_of_a_clip(path, frames):
    views = fl.Views({"large": (2, [fl.RandomCrop(30)]), "small": (3, [fl.RandomResizedCrop(8)])})
    clips = load([path] * 2, fl.Clip(4, start=0), fl.RandomHorizontalFlip(), views)
    images = as_images([{"image": frames[3]}] * 2, fl.RandomHorizontalFlip(), views)
    assert clips["small"].shape == (2, 3, 4, 8, 8, 3)
    for name in ("large", "small"):
        np.testing.assert_array_equal(clips[name][:, :, 3], images[name])


def test_boxes_and_masks_move_with_the_clip(path, frames):
    fields = {
        "boxes": np.float32([[5, 5, 50, 40], [60, 30, 90, 60]]),
        "mask": np.eye(64, 96, dtype=np.uint8),
    }
    ops = (
        fl.RandomIoUCrop(),
        fl.RandomHorizontalFlip(),
        fl.Resize((32, 32)),
        fl.SanitizeBoundingBoxes(),
    )
    rows = [{"video": path, **fields}] * 6
    with pytest.raises(fl.ConfigError, match="would not move with the video"):
        load(rows, fl.Clip(3), fl.RandomCrop(8))
    kinds = {"video": "video", "boxes": "boxes", "mask": "mask"}
    clips = load(rows, fl.Clip(3, start=0), *ops, kinds=kinds)
    images = as_images([{"image": frames[2], **fields}] * 6, *ops)
    np.testing.assert_array_equal(clips["video"][:, 2], images["image"])
    for name in ("boxes", "boxes_count", "mask"):
        np.testing.assert_array_equal(clips[name], images[name])


def test_each_of_several_clips_has_draws_of_its_own(path):
    batch = load([path], fl.Clip(FRAMES, clips=3), fl.RandomCrop(16))
    assert len({clip.tobytes() for clip in batch["video"][0]}) == 3


def test_two_cameras_get_the_same_frames_and_draws(path):
    kinds = {"left": "video", "right": "video"}
    batch = load(
        [{"left": path, "right": path}] * 4, fl.Clip(2), fl.RandomResizedCrop(16), kinds=kinds
    )
    np.testing.assert_array_equal(batch["left"], batch["right"])


@pytest.mark.parametrize("layout", ["NCHW", "channels_last"])
def test_channels_can_come_before_time(path, layout):
    usual = load([path] * 2, fl.Clip(5, clips=2), NORMALIZE, layout=layout)["video"]
    first = load([path] * 2, fl.Clip(5, clips=2, channels_first=True), NORMALIZE, layout=layout)[
        "video"
    ]
    assert first.shape == (2, 2, 3, 5, 64, 96)
    np.testing.assert_array_equal(first, usual.swapaxes(2, 3))


def test_channels_first_contradicts_a_layout_with_them_last(path):
    with pytest.raises(fl.ConfigError, match="channels_last"):
        load([path], fl.Clip(2, channels_first=True), layout="NHWC")


def test_grey(path, frames):
    grey = load([path], fl.Decode(mode="gray"), fl.Clip(1, start=7))["video"][0]
    np.testing.assert_array_equal(grey, as_images([{"image": frames[7]}], fl.Grayscale())["image"])


def test_decoded_frames_give_what_their_file_does(path, frames):
    ops = fl.Clip(4, step=3), fl.RandomResizedCrop(16), NORMALIZE
    np.testing.assert_array_equal(
        load([frames] * 4, *ops)["video"], load([path] * 4, *ops)["video"]
    )


def test_a_map_sees_the_frames(path, frames):
    reverse = fl.Map(lambda sample, rng: {**sample, "video": sample["video"][::-1]})
    batch = load([path], fl.Clip(4, start=0), reverse, fl.CenterCrop(32))
    np.testing.assert_array_equal(batch["video"][0], frames[3::-1, 16:48, 32:64])
    floats = load([path], fl.Clip(4, start=0), NORMALIZE, reverse, layout="NCHW")["video"]
    expected = load([path], fl.Clip(4, start=0), NORMALIZE, layout="NCHW")["video"]
    np.testing.assert_array_equal(floats, expected[:, ::-1])


def test_threads_caches_and_resuming_change_nothing(path):
    def loader(**options):
        ops = [fl.Clip(4, step=2), fl.RandomResizedCrop(16)]
        return fl.Loader(Videos([path] * 12), ops, batch_size=3, shuffle=True, seed=1, **options)

    def epoch(batches):
        return [batch.to_numpy()["video"].tobytes() for batch in batches]

    expected = epoch(loader(threads=1, seek_index=False))
    assert epoch(loader(threads=3, cache="50MB")) == expected
    first, resumed = loader(), loader()
    next(iter(first))
    resumed.load_state_dict(first.state_dict())
    assert epoch(resumed) == expected[1:]


def test_a_bad_video_is_replaced_and_the_loader_explains_itself(path):
    ops = [fl.Clip(2, step=5), fl.RandomResizedCrop(16)]
    with fl.Loader(
        Videos([path, b"no video", path]), ops, batch_size=3, on_error="replace"
    ) as loader:
        with pytest.warns(fl.FeedlineWarning):
            assert next(iter(loader)).to_numpy()["valid"].tolist() == [True, False, True]
        assert (
            "video: uint8 (2, 3, 16, 16) in NCHW\n  Clip(frames=2, step=5): decode"
            in loader.explain()
        )


def test_a_file_is_indexed_once(path, tmp_path):
    def counts():
        options = {"batch_size": 1, "threads": 1, "cache_dir": tmp_path}
        with fl.Loader(Videos([path]), [fl.Clip(2)], **options) as loader:
            loader.peek()
            return loader.stats()["index_built"], loader.stats()["index_hits"]

    assert [counts(), counts()] == [(1, 0), (0, 1)]
    assert fl.cache_usage(tmp_path).indexed_files == 1


def test_a_damaged_index_is_built_again(path, tmp_path):
    def frames():
        return load([path], fl.Clip(2, step=9), cache_dir=tmp_path)["video"]

    expected = frames()
    (table,) = tmp_path.glob("seek-index-v1/*")
    content = table.read_bytes()
    length_at = content.index(b"h264") - 104  # The counts and the track's numbers come between.
    assert int.from_bytes(content[length_at:][:8], "little") > 40 * FRAMES
    for at in (length_at, length_at + 1, length_at + 7, len(content) - 20):
        table.write_bytes(content[:at] + bytes([content[at] ^ 0x88]) + content[at + 1 :])
        np.testing.assert_array_equal(frames(), expected)
        assert fl.cache_usage(tmp_path).indexed_files == 2


def test_check_decodes_every_frame(path):
    report = fl.check(Videos([path, path, path.read_bytes()[:999]]))
    assert (report.formats, report.sizes) == ({"h264": 2}, {(64, 96): 2})
    assert report.seconds == pytest.approx(4)
    assert [error.index for error in report.errors] == [2]


def test_images_do_not_load_ffmpeg(run_python, photos):
    code = """
        import sys, feedline as fl
        fl.Loader(fl.ImageFolder(sys.argv[1]), [fl.Resize((8, 8))], batch_size=2).peek()
        print("libav" in open("/proc/self/maps").read())
    """
    assert run_python(code, photos) == "False\n"


def test_without_ffmpeg_a_video_says_what_to_install(run_python, path, tmp_path):
    (tmp_path / "libfeedline_ffmpeg.so").write_bytes(b"not a library")
    code = """
        import sys, feedline as fl
        try:
            fl.Loader(fl.VideoFolder(sys.argv[1]), [fl.Clip(2)], batch_size=1)
        except fl.ConfigError as error:
            print(error)
    """
    assert "apt-get install" in run_python(
        code, path.parent, env={"LD_LIBRARY_PATH": str(tmp_path)}
    )


@pytest.mark.parametrize("language", ["python", "c++"])
def test_the_example(request, run_program, path, tmp_path, language):
    (tmp_path / "walk").mkdir()
    shutil.copy(path, tmp_path / "walk")
    command = [sys.executable, Path(__file__).parents[2] / "examples/video.py"]
    if language == "c++":
        command = [request.getfixturevalue("build_dir") / "examples/example_video"]
    done = run_program(*command, tmp_path, "cpu")
    assert done.stdout.endswith("video: 1 16 3 224 224\n"), done.stderr
