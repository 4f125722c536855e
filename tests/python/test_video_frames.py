"""A clip has the frames that decoding from the start gives, in every codec and container."""

import os
import struct

import numpy as np
import pytest

import feedline as fl
from videos import (
    X264,
    X265,
    Videos,
    encode,
    load,
    numbers_of,
    probed_times,
    raw_frames,
    remux,
    run,
    whole,
)

GOP = "-g 12"
OPEN_264 = f"{X264} {GOP} -x264-params open-gop=1:b-adapt=0:scenecut=0"
UNEVEN = "-vf setpts=(N+N*N/20)/24/TB -fps_mode passthrough -enc_time_base 1/1000"
FORMS = {
    "h264.mp4": f"{X264} {GOP}",
    "h264-one-key.mp4": X264,
    "h264-open.mp4": OPEN_264,
    "h264-open.mkv": OPEN_264,
    "h264-fragments.mp4": f"{X264} {GOP} -movflags frag_keyframe+empty_moov",
    "h264-refresh.mp4": f"{X264} {GOP} -x264-params intra-refresh=1",
    "h264-interlaced.mp4": f"{X264} {GOP} -flags +ildct+ilme",
    "h264-uneven.mp4": f"{X264} {GOP} {UNEVEN}",
    "h264-late.mp4": f"{X264} {GOP} -output_ts_offset 7.5",
    "h264.avi": f"{X264} {GOP}",
    "h264.ts": f"{X264} {GOP}",
    "h264.flv": f"{X264} {GOP}",
    "hevc-open.mp4": f"{X265}:keyint=12:b-adapt=0",
    "hevc-layers.mkv": f"{X265}:keyint=12:temporal-layers=1",
    "vp8.webm": f"-c:v libvpx -pix_fmt yuv420p {GOP}",
    "vp9.webm": f"-c:v libvpx-vp9 -pix_fmt yuv420p -cpu-used 5 {GOP} {UNEVEN}",
    "av1.mkv": f"-c:v libaom-av1 -pix_fmt yuv420p -cpu-used 8 {GOP}",
    "av1.mp4": "-c:v libaom-av1 -pix_fmt yuv420p -cpu-used 8 -g 2",
    "mpeg4.mp4": f"-c:v mpeg4 -q:v 3 -bf 2 {GOP}",
    "mpeg4.avi": f"-c:v mpeg4 -q:v 3 -bf 2 {GOP}",
    "xvid-packed.avi": f"-c:v libxvid -q:v 3 -bf 2 {GOP}",
    "mjpeg.avi": "-c:v mjpeg -q:v 3",
    "png.mov": "-c:v png",
}


def check_every_frame(path):
    """Returns the frames and their times."""
    times = np.array(probed_times(path))
    frames, own_times = whole(path, len(times))
    theirs = np.frombuffer(raw_frames(path, "rgb24"), np.uint8).reshape(frames.shape)
    assert np.abs(frames.astype(np.int16) - theirs).mean(axis=(1, 2, 3)).max() < 3
    # AVI stores no times for showing frames, so FFmpeg guesses.
    if path.suffix != ".avi":
        np.testing.assert_allclose(own_times, times, atol=1e-6)
    assert (np.diff(own_times) > 0).all()

    clips = fl.Clip(1), fl.Clip(4, step=3), fl.Clip(3, spread=True), fl.Clip(2, start="key_frame")
    rows = 40 if frames[0].size < 100_000 else 3
    for clip in clips:
        batch = load([path] * rows, clip)
        np.testing.assert_array_equal(batch["video"], frames[numbers_of(batch, own_times)])
    return frames, own_times


@pytest.mark.parametrize("name", FORMS)
def test_any_frames_are_those_of_decoding_from_the_start(tmp_path, name):
    check_every_frame(encode(tmp_path / name, FORMS[name]))


def test_vp8_has_packets_that_are_never_shown(tmp_path):
    options = "-c:v libvpx -pix_fmt yuv420p -auto-alt-ref 1 -lag-in-frames 16"
    options += f" -passlogfile {tmp_path}/log"
    encode(tmp_path / "first.webm", f"{options} -pass 1")
    path = encode(tmp_path / "video.webm", f"{options} -pass 2")
    assert len(run("ffprobe", "-show_entries", "packet=size", "-of", "csv", path).split()) > 48
    check_every_frame(path)


def test_an_edit_list_hides_the_frames_before_a_cut(tmp_path):
    source = encode(tmp_path / "source.mp4", f"{X264} {GOP}")
    frames, _ = check_every_frame(remux(source, tmp_path / "cut.mp4", "-ss 0.75"))
    np.testing.assert_array_equal(frames, whole(source, 48)[0][18:])


@pytest.mark.parametrize("name", ["h264-open.mkv", "hevc-open.mp4"])
def test_a_cut_at_an_open_gop_starts_with_its_key_frame(tmp_path, name):
    source = encode(tmp_path / name, FORMS[name])
    frames, _ = check_every_frame(remux(source, tmp_path / "cut.mkv", "-ss 1.2"))
    np.testing.assert_array_equal(frames, whole(source, 48)[0][24:])


@pytest.mark.parametrize("name", ["h264.mp4", "hevc-open.mp4", "mpeg4.mp4"])
def test_a_container_that_calls_every_frame_a_key_frame(tmp_path, name):
    path = encode(tmp_path / name, FORMS[name])
    expected, times = whole(path, 48)
    path.write_bytes(path.read_bytes().replace(b"stss", b"free"))
    batch = load([path] * 60, fl.Clip(2, step=2))
    np.testing.assert_array_equal(batch["video"], expected[numbers_of(batch, times)])


def test_a_wrong_frame_count_in_the_header_is_ignored(tmp_path):
    path = encode(tmp_path / "video.avi", FORMS["mpeg4.avi"])
    expected, _ = whole(path, 48)
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.index(b"avih") + 24, 1000)
    struct.pack_into("<I", data, data.index(b"strh") + 40, 1000)
    path.write_bytes(data)
    np.testing.assert_array_equal(whole(path, 48)[0], expected)


@pytest.mark.parametrize("name", ["h264-one-key.mp4", "h264-open.mp4", "hevc-open.mp4", "vp9.webm"])
@pytest.mark.parametrize("threads", [1, 3])
def test_rows_that_follow_each_other_in_a_file(tmp_path, name, threads):
    path = encode(tmp_path / name, FORMS[name])
    frames, times = whole(path, 48)
    starts = [*range(47), *range(0, 47, 2), *range(0, 47, 5), 40, 3, 30]
    rows = [{"video": path, "at": times[start : start + 2]} for start in starts]
    batch = load(rows, fl.Clip(2, times="at"), threads=threads)
    np.testing.assert_array_equal(batch["video"], frames[np.add.outer(starts, [0, 1])])


def test_public_files(public_data):
    paths = sorted((public_data / "video/forms").glob("*.[!t]*"))
    assert len(paths) >= 18
    for path in paths:
        times = probed_times(path)
        some = [0, len(times) // 2, len(times) - 1]
        batch = load([{"video": path}], fl.Clip(len(times) + 1, start=0), fl.CenterCrop(1))
        assert batch["video_valid"].sum() == len(times), path.name
        rows = [{"video": path, "at": batch["video_time"][0, some]}]
        frames = load(rows, fl.Clip(3, times="at"))["video"][0]
        chosen = "select=" + "+".join(f"eq(n\\,{number})" for number in some)
        theirs = np.frombuffer(raw_frames(path, "rgb24", "-vf", chosen), np.uint8)
        errors = np.abs(frames.astype(np.int16) - theirs.reshape(frames.shape))
        assert errors.mean() < 3, path.name


SHARES = {"bt709": (0.2126, 0.0722), "bt2020nc": (0.2627, 0.0593), None: (0.299, 0.114)}


@pytest.mark.parametrize(
    ("pixels", "size", "space", "is_full"),
    [
        ("yuv420p", (64, 96), None, False),
        ("yuv420p", (720, 1280), None, False),
        ("yuv420p", (35, 67), "bt709", False),
        ("yuv420p", (35, 67), "bt709", True),
        ("yuv422p", (35, 67), None, True),
        ("yuv411p", (35, 67), None, False),
        ("yuv444p", (35, 67), "bt709", False),
        ("yuv420p10le", (35, 67), "bt2020nc", False),
        ("yuv422p10le", (35, 67), "bt709", True),
        ("yuv444p12le", (35, 67), "bt2020nc", False),
        ("yuv444p16le", (35, 67), "bt709", True),
    ],
)
def test_colours_follow_the_tags(tmp_path, pixels, size, space, is_full):
    height, width = size
    depth = int(pixels[7:9] or 8)
    step_y, step_x = {"420": (2, 2), "422": (1, 2), "411": (1, 4), "444": (1, 1)}[pixels[3:6]]
    small = -(-height // step_y), -(-width // step_x)
    random = np.random.default_rng(0)
    dtype = np.uint8 if depth == 8 else np.uint16
    planes = [random.integers(0, 2**depth, shape, dtype) for shape in (size, small, small)]
    (tmp_path / "raw").write_bytes(b"".join(plane.tobytes() for plane in planes))
    tags = ["-color_range", "pc"] * is_full + ["-colorspace", space] * (space is not None)
    raw = "-f", "rawvideo", "-pix_fmt", pixels, "-s", f"{width}x{height}"
    run("ffmpeg", *raw, *tags, "-i", tmp_path / "raw", *tags, "-c:v", "ffv1", tmp_path / "v.mkv")

    unit = 2 ** (depth - 8)
    y = planes[0] / (2**depth - 1) if is_full else (planes[0] / unit - 16) / 219
    u, v = (
        (plane.repeat(step_y, 0).repeat(step_x, 1)[:height, :width] - 128.0 * unit)
        / (2**depth - 1 if is_full else 224 * unit)
        for plane in planes[1:]
    )
    red_share, blue_share = SHARES[space]
    red, blue = y + 2 * (1 - red_share) * v, y + 2 * (1 - blue_share) * u
    green = (y - red_share * red - blue_share * blue) / (1 - red_share - blue_share)
    expected = (np.stack([red, green, blue], -1) * 255).clip(0, 255)
    frame = whole(tmp_path / "v.mkv", 1)[0][0]
    assert np.abs(frame - expected).max() < 0.7
    # A crop converts only its own region, which may start within a chroma sample.
    crops = load([tmp_path / "v.mkv"] * 8, fl.Clip(1), fl.RandomCrop(20))["video"][:, 0]
    np.testing.assert_array_equal(
        crops, load([frame[None]] * 8, fl.Clip(1), fl.RandomCrop(20))["video"][:, 0]
    )


@pytest.mark.parametrize("options", ["-c:v libx264rgb -qp 0", "-c:v ffv1 -pix_fmt gray"])
def test_rgb_and_grey_videos_keep_their_levels(tmp_path, options):
    path = encode(tmp_path / "video.mkv", options, frames=2)
    assert whole(path, 2)[0].tobytes() == raw_frames(path, "rgb24")


@pytest.mark.parametrize("mirrors", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_the_display_matrix_makes_frames_upright(tmp_path, turns, mirrors):
    path = encode(tmp_path / "video.mp4", frames=2)
    stored, _ = whole(path, 2)
    matrix = np.linalg.matrix_power([[0, 1], [-1, 0]], turns) @ np.diag([-1 if mirrors else 1, 1])
    (a, b), (c, d) = matrix * 65536
    data = bytearray(path.read_bytes())
    struct.pack_into(">5i", data, data.index(b"tkhd") + 44, a, b, 0, c, d)
    path.write_bytes(data)
    upright = np.rot90(stored, -turns, (1, 2))
    np.testing.assert_array_equal(whole(path, 2)[0], upright[:, :, :: -1 if mirrors else 1])
    as_stored = load([path], fl.Decode(orient=False), fl.Clip(2))["video"][0]
    np.testing.assert_array_equal(as_stored, stored)


def test_the_main_stream_is_taken_and_never_cover_art(tmp_path, write_photo):
    main = encode(tmp_path / "main.mp4", frames=5)
    small = encode(tmp_path / "small.mp4", frames=9, size="32x32")
    cover = write_photo(tmp_path / "cover.jpg", (300, 300))
    both = "-map 0 -map 1 -c copy -disposition:1 0 -disposition:0"
    run("ffmpeg", "-i", small, "-i", main, *both.split(), "0", tmp_path / "two.mkv")
    run("ffmpeg", "-i", cover, "-i", main, *both.split(), "attached_pic", tmp_path / "art.mp4")
    for name in ("two.mkv", "art.mp4"):
        np.testing.assert_array_equal(whole(tmp_path / name, 5)[0], whole(main, 5)[0])

    song = "-f lavfi -i sine=d=1 -map 0 -map 1 -c:v copy -disposition:v attached_pic"
    run("ffmpeg", "-i", cover, *song.split(), tmp_path / "song.mp4")
    with pytest.raises(fl.DataError, match="it has no video stream"):
        load([tmp_path / "song.mp4"], fl.Clip(1))


def test_frames_that_change_size_take_that_of_the_clips_first(tmp_path):
    parts = [encode(tmp_path / f"{size}.h264", frames=4, size=size) for size in ("96x64", "48x32")]
    (tmp_path / "both.h264").write_bytes(b"".join(part.read_bytes() for part in parts))
    path = remux(tmp_path / "both.h264", tmp_path / "video.avi")
    frames, _ = whole(path, 8)
    small = load([path], fl.Clip(4, start=4))["video"][0]
    assert (frames.shape, small.shape) == ((8, 64, 96, 3), (4, 32, 48, 3))
    np.testing.assert_array_equal(
        frames[4:], load([small], fl.Clip(4), fl.Resize((64, 96)))["video"][0]
    )


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("index-last.mp4", X264),
        ("index-first.mp4", f"{X264} -movflags faststart"),
        ("fragments.mp4", FORMS["h264-fragments.mp4"]),
        ("video.mkv", X264),
        ("video.avi", FORMS["mpeg4.avi"]),
    ],
)
def test_a_truncated_file_is_bad_whichever_clip_is_drawn(tmp_path, name, options):
    data = encode(tmp_path / name, options).read_bytes()
    packets = run("ffprobe", "-show_entries", "packet=pos", "-of", "csv=p=0", tmp_path / name)
    between_packets = int(packets.replace(b",", b" ").split()[30])
    for length in (0, 20, len(data) // 2, between_packets):
        with pytest.raises(fl.DataError, match=r"cut short|is empty"):
            load([data[:length]], fl.Clip(1, start=0))


@pytest.mark.parametrize("name", ["h264.mp4", "hevc-open.mp4", "mpeg4.mp4"])
def test_damage_is_never_concealed_and_its_verdict_is_the_same_on_any_threads(tmp_path, name):
    path = encode(tmp_path / name, FORMS[name], size="320x240")
    frames, times = whole(path, 48)
    listed = run("ffprobe", "-show_entries", "packet=size,pos", "-of", "csv=p=0", path).split()
    size, offset = map(int, listed[25].split(b",")[:2])
    data = bytearray(path.read_bytes())
    start = 6 if "hevc" in name else size // 2  # HEVC's decoder notices little but a bad header.
    data[offset + start : offset + size] = bytes(size - start)
    path.write_bytes(data)

    def good_frames(**options):
        rows = Videos([{"video": path, "at": times[frame : frame + 1]} for frame in range(48)])
        good = set()
        with fl.Loader(
            rows, [fl.Clip(1, times="at")], batch_size=1, layout="NHWC", **options
        ) as loader:
            batches = iter(loader)
            for _ in range(48):
                try:
                    batch = next(batches)
                except fl.DataError as error:
                    assert "damaged" in str(error)  # noqa: PT017
                    continue
                frame = int(batch.indices[0])
                np.testing.assert_array_equal(batch.to_numpy()["video"][0, 0], frames[frame])
                good.add(frame)
        return good

    good = good_frames(threads=1)
    assert len(good) < 48
    assert good == good_frames(threads=3, shuffle=True)
    assert "damaged" in str(fl.check(Videos([path])).errors[0])


def test_a_playlist_does_not_open_the_files_that_it_names(tmp_path, monkeypatch):
    encode(tmp_path / "secret.ts", frames=2)
    monkeypatch.chdir(tmp_path)
    hls = b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nsecret.ts\n#EXT-X-ENDLIST\n"
    for playlist in (hls, b"ffconcat version 1.0\nfile secret.ts\n"):
        with pytest.raises(fl.DataError, match="in no container that is read"):
            load([playlist], fl.Clip(1))


def test_a_frame_over_the_pixel_limit_is_refused(tmp_path):
    path = encode(tmp_path / "video.mp4", frames=1)
    before = fl.limits().max_pixels
    fl.set_limits(max_pixels=5000)
    try:
        with pytest.raises(fl.DataError, match="over the limit"):
            load([path], fl.Clip(1))
    finally:
        fl.set_limits(max_pixels=before)


def bytes_read():
    with open("/proc/self/io") as counts:
        return int(counts.readline().split()[1])


@pytest.mark.parametrize("container", ["mp4", "mkv"])
def test_a_large_file_is_read_in_part(tmp_path, container):
    noisy = f"{X264} -preset ultrafast -qp 0 -g 4 -vf noise=alls=99:allf=t"
    short = encode(tmp_path / "short.mp4", noisy, frames=12, size="320x240")
    frames, _ = whole(short, 12)
    path = remux(short, tmp_path / f"long.{container}", "-stream_loop 39")
    size = path.stat().st_size
    assert size > 40e6

    def cost(start):
        before = bytes_read()
        batch = load([path], fl.Clip(3, start=start), threads=1, prefetch=1)
        np.testing.assert_array_equal(batch["video"][0], frames[start % 12 :][:3])
        return bytes_read() - before

    first = cost(245)
    assert container == "mkv" or first < size / 3  # Only MP4 has tables of all its frames.
    assert cost(402) < size / 4

    # The stored index is not used for other content at the same path.
    os.replace(remux(path, tmp_path / f"cut.{container}", after="-ss 0.3"), path)
    changed = load([path], fl.Clip(1, start=0))["video"][0, 0]
    np.testing.assert_array_equal(changed, frames[8])
