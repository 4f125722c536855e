"""AVIF, HEIC and JPEG XL, whose libraries are the host's. Pillow and its plug-ins bring others."""

import dataclasses
import io
import json
import pickle
import shutil
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageCms, ImageOps

import feedline as fl
import frozen
import heif_writer as write
from contents import columns
from decoding import SIZE, assert_decodes_to, decode, encode, noise, photo, pillow_rgb
from feedline._cli import main
from image_writers import png
from rows_source import Rows, load
from shards import write_shard

pillow_heif = pytest.importorskip("pillow_heif")
pytest.importorskip("pillow_jxl")
pillow_heif.register_heif_opener()

FORMS = ["AVIF", "HEIF", "JXL"]
NAMES = {"AVIF": "AVIF", "HEIF": "HEIC", "JXL": "JPEG XL"}
QUICK = {
    "AVIF": {"speed": 10, "max_threads": 1},
    "HEIF": {"enc_params": {"preset": "ultrafast", "x265:pools": "none"}},
    "JXL": {"effort": 1, "num_threads": 0},
}
# Without subsampling, whose undoing the standards leave open, versions differ only in rounding.
FINE = {"AVIF": {"subsampling": "4:4:4"}, "HEIF": {"chroma": 444}, "JXL": {}}
EXACT = {"AVIF": {"quality": 100}, "HEIF": {"quality": -1}, "JXL": {"lossless": True}}
ROUNDING = 2
TILE = (64, 96)
each_form = pytest.mark.parametrize("form", FORMS)
each_heif = pytest.mark.parametrize("form", ["AVIF", "HEIF"])


def coded(image, form, **options):
    return encode(image, form, **QUICK[form] | FINE[form] | options)


def exif_of(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return exif.tobytes()


def upright(pixels, orientation):
    image = Image.fromarray(pixels)
    image.getexif()[0x0112] = orientation
    return np.asarray(ImageOps.exif_transpose(image))


def spread_png(numbers, bits):
    spread = np.uint16(np.round(numbers * (65535 / (2**bits - 1))))
    return png(spread[..., 0], 16) if numbers.shape[2] == 1 else png(spread, 16, 2)


def numbers_of(content, mode="rgb", **options):
    source = Rows({"image": content}, image="image")
    return load(source, [fl.Decode(mode, **{"dtype": "uint16", **options})])[0]["image"]


def mask_of(content, **options):
    source = Rows({"image": noise(3), "mask": content}, image="image", mask="mask")
    return load(source, [fl.Decode(**options)])[0]["mask"]


@pytest.fixture
def convert(tmp_path):
    """`convert(program, content, suffix, *flags)` gives what avifenc or cjxl makes of a file."""

    def convert(program, content, suffix, *flags):
        if not shutil.which(program):
            pytest.skip(f"it needs the program {program}")
        given = tmp_path / f"given.{suffix}"
        made = tmp_path / ("made.jxl" if program == "cjxl" else "made.avif")
        given.write_bytes(content)
        quick = ["-e", "3"] if program == "cjxl" else ["-s", "10"]
        subprocess.run([program, *quick, *flags, given, made], check=True, capture_output=True)
        return made.read_bytes()

    return convert


@pytest.fixture
def turned(convert):
    """A file whose header states an orientation, which its EXIF block repeats."""

    def turned(form, orientation):
        if form == "JXL":
            jpeg = encode(photo(), "JPEG", exif=exif_of(orientation))
            return convert("cjxl", jpeg, "jpg")
        return coded(photo(), form, exif=exif_of(orientation))

    return turned


def test_public_files(public_data):
    files = [*(public_data / "formats/avif-heic").glob("*.[ah][ve]i[fc]")]
    assert len(files) == 8
    for path in files:
        ours, theirs = decode(path.read_bytes()), pillow_rgb(path.read_bytes())
        assert ours.shape == theirs.shape, path.name
        assert np.abs(ours.astype(int) - theirs).max() <= 5, path.name


@each_form
@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "LA"])
def test_it_gives_pillows_pixels(form, mode):
    content = coded(photo(mode), form)
    assert_decodes_to(content, pillow_rgb(content), ROUNDING)


@pytest.mark.parametrize(
    ("form", "options"),
    [
        ("AVIF", {"subsampling": "4:2:0"}),
        ("AVIF", {"subsampling": "4:2:2", "range": "limited"}),
        ("AVIF", {"subsampling": "4:0:0", "range": "limited"}),
        ("HEIF", {"chroma": 420}),
        ("HEIF", {"chroma": 422, "matrix_coefficients": 1, "full_range_flag": 0}),
    ],
)
def test_subsampled_colours_are_near_pillows(form, options):
    content = coded(photo(size=(131, 203)), form, **options)
    assert np.abs(decode(content).astype(int) - pillow_rgb(content)).mean() < 2.5


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "LA"])
def test_a_lossless_jpeg_xl_is_exact(mode):
    content = coded(photo(mode), "JXL", lossless=True, use_container=mode == "L")
    assert_decodes_to(content, np.asarray(photo(mode).convert("RGB")))


@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_a_jpeg_that_was_packed_keeps_its_pixels(convert, mode):
    jpeg = encode(photo(mode), "JPEG", comment=bytes(20_000))  # It unpacks to many times its size.
    assert_decodes_to(convert("cjxl", jpeg, "jpg"), pillow_rgb(jpeg))


def test_a_packed_jpeg_that_cannot_be_unpacked_still_decodes(convert):
    jpeg = encode(photo(), "JPEG", exif=exif_of(1), subsampling=0)
    content = convert("cjxl", jpeg, "jpg").replace(b"Exif", b"free")
    assert 0 < np.abs(decode(content).astype(int) - pillow_rgb(jpeg)).mean() < 3


def test_a_lossy_jpeg_xl_with_a_colour_profile_is_not_left_dark(convert):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    # With a power a little off sRGB's, only the profile can tell the curve.
    power = profile.index(b"para") + 12
    profile = profile[:power] + round(2.35 * 65536).to_bytes(4, "big") + profile[power + 4 :]
    content = convert("cjxl", encode(photo(), "PNG", icc_profile=profile), "png", "-d", "0.5")
    assert np.abs(decode(content).astype(int) - photo()).mean() < 5


@each_heif
def test_premultiplied_colours_are_restored(form):
    colours, alpha = np.asarray(photo(size=TILE)), np.full(TILE, 128, np.uint8)
    kind = b"av01" if form == "AVIF" else b"hvc1"
    items = [
        write.coded(coded(colours // 2, form, **EXACT[form])),
        write.coded(
            coded(alpha, form, **EXACT[form] | {"subsampling": "4:0:0"}),
            write.auxiliary(write.ALPHA[kind]),
        ),
    ]
    assert_decodes_to(write.heif(items, [(b"auxl", 2, 1), (b"prem", 1, 2)]), colours, 6)


def test_of_several_frames_the_first_counts(convert):
    frames = {"save_all": True, "append_images": [ImageOps.invert(photo())]}
    gif = encode(photo(), "GIF", duration=100, **frames)
    assert_array_equal(decode(convert("cjxl", gif, "gif", "-d", "0")), pillow_rgb(gif))
    for form in ("AVIF", "HEIF"):
        content = coded(photo(), form, **frames)
        assert_allclose(decode(content), pillow_rgb(content), atol=ROUNDING)


@each_form
@pytest.mark.parametrize("orientation", range(1, 9))
def test_it_is_turned_upright_once(turned, form, orientation):
    content = turned(form, orientation)
    stored = decode(content, [fl.Decode(orient=False)])
    assert np.abs(stored.astype(int) - photo()).mean() < 12
    assert_array_equal(decode(content), upright(stored, orientation))
    assert_allclose(decode(content), pillow_rgb(content), atol=ROUNDING)


@each_form
def test_an_orientation_in_exif_alone_is_ignored(form):
    """The standards say so, and Pillow's AVIF and HEIC do so."""
    if form == "JXL":
        content = coded(photo(size=TILE), form, exif=exif_of(6))
    else:
        items = [write.coded(coded(photo(size=TILE), form)), write.exif_item(exif_of(6))]
        content = write.heif(items, [(b"cdsc", 2, 1)])
    assert exif_of(6)[6:] in content
    assert decode(content).shape[:2] == TILE


@each_heif
@pytest.mark.parametrize("seed", range(12))
def test_crops_rotations_and_mirrors_apply_in_their_order(form, seed):
    random = np.random.default_rng(seed)
    plain = coded(photo(size=TILE), form)
    expected, properties = decode(plain), []
    for step in random.permutation(3):
        if step == 0:
            top, left, height, width = (int(number) for number in random.integers(1, 32, 4))
            properties.append(write.crop(expected.shape, top, left, height, width))
            expected = expected[top : top + height, left : left + width]
        elif step == 1:
            properties.append(write.rotation(seed % 4))
            expected = np.rot90(expected, seed % 4)
        else:
            properties.append(write.mirror(seed // 4 % 2))
            expected = np.flip(expected, seed // 4 % 2)
    content = write.heif([write.coded(plain, *properties)])
    assert_array_equal(decode(content), expected)
    if form == "HEIF":  # Pillow does not crop an AVIF.
        assert_allclose(pillow_rgb(content), expected, atol=ROUNDING)


def as_a_phone_writes(form):
    """Six tiles that reach past the picture, a rotation, a thumbnail, a gain map and EXIF."""
    whole = np.asarray(photo(size=(2 * TILE[0], 3 * TILE[1])))
    tiles = [coded(tile, form) for row in np.vsplit(whole, 2) for tile in np.hsplit(row, 3)]
    gain_map = write.auxiliary(b"urn:com:apple:photo:2020:aux:hdrgainmap")
    items = [
        write.grid(2, 3, (120, 270), write.rotation(3)),
        *map(write.coded, tiles),
        write.coded(tiles[0]),
        write.coded(tiles[1], gain_map),
        write.exif_item(exif_of(6)),
    ]
    links = [(b"dimg", 1, *range(2, 8)), (b"thmb", 8, 1), (b"auxl", 9, 1), (b"cdsc", 10, 1)]
    return write.heif(items, links), tiles


@each_heif
def test_a_grid_of_tiles(form):
    content, tiles = as_a_phone_writes(form)
    joined = np.vstack([np.hstack([decode(tile) for tile in tiles[at : at + 3]]) for at in (0, 3)])
    assert_decodes_to(content, np.rot90(joined[:120, :270], 3), ROUNDING)
    assert_allclose(decode(content), pillow_rgb(content), atol=ROUNDING)


@each_heif
def test_a_tile_that_does_not_decode_leaves_no_hole(form):
    content, tiles = as_a_phone_writes(form)
    data = write.coded(tiles[5]).data
    with pytest.raises(fl.DataError, match=NAMES[form]):
        decode(content.replace(data, b"\x7f" * len(data)), [fl.CenterCrop(2)])


@each_heif
def test_the_coding_chooses_the_library_and_not_the_brand(form):
    plain = coded(photo(size=TILE), form)
    assert_array_equal(decode(write.heif([write.coded(plain)], brand=b"mif1")), decode(plain))


@pytest.mark.parametrize(
    ("form", "bits"),
    [("AVIF", 10), ("AVIF", 12), ("HEIF", 10), ("HEIF", 12), ("JXL", 10), ("JXL", 16)],
)
@pytest.mark.parametrize("channels", [1, 3])
def test_all_the_bits_are_kept(convert, monkeypatch, form, bits, channels):
    white = 2**bits - 1
    numbers = noise(channels, 2**bits, TILE)
    if form == "JXL":
        flags = "-d", "0", f"--override_bitdepth={bits}"
        content = convert("cjxl", spread_png(numbers, bits), "png", *flags)
    elif form == "AVIF":
        exact = ["-l"] if channels == 3 else ["-y", "400", "--min", "0", "--max", "0"]
        content = convert("avifenc", spread_png(numbers, bits), "png", "-d", str(bits), *exact)
    else:
        monkeypatch.setattr(pillow_heif.options, "SAVE_HDR_TO_12_BIT", bits == 12)
        file, mode = io.BytesIO(), "I;16" if channels == 1 else "RGB;16"
        options = QUICK[form] | FINE[form] | EXACT[form] | {"matrix_coefficients": 0}
        pillow_heif.encode(mode, TILE[::-1], (numbers << 16 - bits).tobytes(), file, **options)
        content = file.getvalue()
    assert_array_equal(numbers_of(content, "gray" if channels == 1 else "rgb"), numbers)
    assert_allclose(numbers_of(content, dtype="float32")[..., :channels], numbers / white, 1e-6)
    assert_decodes_to(content, np.broadcast_to(numbers * (255 / white), (*TILE, 3)), 1)


def test_floats_need_a_white():
    levels = noise()
    content = coded(np.float32(levels / 255), "JXL", lossless=True)
    with pytest.raises(fl.DataError, match="white="):
        decode(content)
    assert_array_equal(decode(content, [fl.Decode(white=1)])[..., 0], levels)


@pytest.mark.parametrize("bits", [2, 8, 12])
def test_a_lossless_jpeg_xl_mask_gives_its_numbers(convert, bits):
    classes = noise(levels=2**bits)
    flags = "-d", "0", f"--override_bitdepth={bits}"
    content = convert("cjxl", spread_png(classes[..., None], bits), "png", *flags)
    assert_array_equal(mask_of(content), classes)


@each_form
def test_a_lossy_mask_needs_a_threshold_and_alpha_can_be_one(form):
    shape = np.asarray(photo("L")) > 128
    lossy = coded(np.uint8(shape) * 255, form, quality=90)
    with pytest.raises(fl.DataError, match="mask_threshold"):
        mask_of(lossy)
    assert_array_equal(mask_of(lossy, mask_threshold=127), shape)
    in_alpha = np.dstack([np.zeros((*SIZE, 3), np.uint8), np.uint8(shape) * 255])
    assert_array_equal(mask_of(coded(in_alpha, form, **EXACT[form])), shape * 255)
    if form != "JXL":
        content = coded(in_alpha, form, **EXACT[form], exif=exif_of(3))
        assert_array_equal(mask_of(content), shape[::-1, ::-1] * 255)


@each_form
@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_a_truncated_file_is_refused_for_any_crop(form, mode, capfd):
    content = coded(photo(mode, (300, 280)), form)
    for kept in [*np.linspace(12, len(content) - 1, 12, dtype=int), 40, 100, 250]:
        with pytest.raises(fl.DataError, match=f"{NAMES[form]} is truncated"):
            decode(content[:kept], [fl.CenterCrop(2)])
    assert_array_equal(decode(content + b"a maker's trailer"), decode(content))
    assert capfd.readouterr() == ("", "")


def test_a_truncated_packed_jpeg_is_refused(turned):
    with pytest.raises(fl.DataError, match="JPEG XL is truncated"):
        decode(turned("JXL", 1)[:-20])


@each_heif
def test_a_header_that_belies_its_image_is_refused(form):
    plain = coded(photo(size=TILE), form)
    whole = write.heif([write.coded(plain)])
    files = {
        "crop lies outside": write.heif([write.coded(plain, write.crop(TILE, 40, 0, 30, 30))]),
        "states no size": whole.replace(b"ispe", b"free"),
        "no pitm box": whole.replace(b"pitm", b"free"),
        'type "iovl", which is not decoded': write.heif([write.Item(b"iovl", b"", [])]),
        "tiles do not cover it": write.heif(
            [write.grid(1, 1, (200, 200)), write.coded(plain)], [(b"dimg", 1, 2)]
        ),
    }
    for cause, content in files.items():
        with pytest.raises(fl.DataError, match=cause):
            decode(content)


@each_form
def test_the_pixel_limit_is_exact_and_taken_from_the_header(form):
    content, before = coded(photo(size=TILE), form), fl.limits()
    try:
        fl.set_limits(max_pixels=TILE[0] * TILE[1])
        decode(content)
        fl.set_limits(max_pixels=TILE[0] * TILE[1] - 1)
        with pytest.raises(fl.DataError, match=r"96x64 is over the limit.*max_pixels"):
            decode(content[:-100] + bytes(100))
    finally:
        fl.set_limits(**dataclasses.asdict(before))


@pytest.fixture
def folder(tmp_path, turned):
    """One class, with an upright file of each format and then one that is turned."""
    root = tmp_path / "photos"
    (root / "a").mkdir(parents=True)
    names = ["0.avif", "1.HEIC", "2.jxl", "3.AVIF", "4.heif", "5.jxl", "6.hif", "7.hif"]
    forms = [*FORMS, *FORMS, "HEIF", "HEIF"]
    for name, form, orientation in zip(names, forms, [1, 1, 1, 6, 6, 6, 1, 8], strict=True):
        (root / "a" / name).write_bytes(turned(form, orientation))
    return root


def test_folders_lists_shards_and_the_ram_cache_agree(folder, tmp_path):
    files = sorted((folder / "a").iterdir())
    ops = [fl.CenterCrop(40)]
    expected = [decode(path.read_bytes(), ops) for path in files]
    (folder / "list.csv").write_text("".join(f"a/{path.name},0\n" for path in files))
    shard = write_shard(tmp_path / "0.tar", [(path.name, path.read_bytes()) for path in files])
    for source in (fl.ImageFolder(folder), fl.ImageList(folder / "list.csv"), fl.TarShards(shard)):
        assert_array_equal(columns(source, ops)["image"], expected)
    source = fl.ImageFolder(folder)
    with fl.Loader(source, ops, batch_size=8, layout="NHWC", cache="10MB", threads=2) as loader:
        for _ in range(3):
            assert_array_equal([batch.to_numpy()["image"] for batch in loader], [expected])


def test_buckets_take_the_upright_size_from_the_start_of_a_file(folder):
    for path in (folder / "a").iterdir():
        path.write_bytes(path.read_bytes().ljust(100_000, b"\0"))
    source, ops = fl.ImageFolder(folder), [fl.Buckets([(16, 32), (32, 16)])]
    with fl.Loader(source, ops, batch_size=4, layout="NHWC") as loader:
        found = {batch["image"].shape[1:3]: sorted(batch.indices) for batch in loader}
    assert found == {(16, 32): [0, 1, 2, 6], (32, 16): [3, 4, 5, 7]}


def test_a_check_names_the_bad_files(folder, capsys):
    assert main(["check", str(folder)]) == 0
    cut = sorted((folder / "a").iterdir())[:3]
    for path in cut:
        path.write_bytes(path.read_bytes()[:-30])
    report = fl.check(fl.ImageFolder(folder))
    assert [error.name for error in report.errors] == list(map(str, cut))
    assert report.oriented == 4


def test_what_the_first_release_stored_goes_on_without_them(folder, tmp_path):
    """It left such files out of a folder."""
    release = frozen.FIXTURES / "0.1.0"
    entry = json.loads((release / "states.json").read_text())["ImageFolder"]
    tiles = shutil.copytree(release / "data/tiles", tmp_path / "tiles")
    before = fl.ImageFolder(tiles)
    for path in (folder / "a").iterdir():
        shutil.copy(path, tiles / before.classes[0])

    def resumed(source):
        with fl.Loader(source, [fl.RandomCrop(1)], **entry["options"]) as loader:
            loader.load_state_dict(entry["state"])
            return frozen.rest_of_run(loader)

    with pytest.raises(fl.ConfigError, match=r"left out AVIF.*extensions="):
        resumed(fl.ImageFolder(tiles))
    assert resumed(fl.ImageFolder(tiles, extensions=[".png"])) == entry["rest"]
    state, unpickled = before.__getstate__(), fl.ImageFolder.__new__(fl.ImageFolder)
    del state["_checksums"]  # That release stored none.
    unpickled.__setstate__(state)
    assert resumed(pickle.loads(pickle.dumps(unpickled))) == entry["rest"]


def test_a_missing_library_is_no_bad_sample(folder, tmp_path, run_python):
    decoys = [
        *(f"libavif.so.{version}" for version in range(13, 17)),
        *(f"libjxl.so.0.{version}" for version in range(7, 13)),
        "libheif.so.1",
    ]
    for name in decoys:
        (tmp_path / name).write_bytes(b"no library")
    (folder / "a/8.jpg").write_bytes(encode(photo(), "JPEG"))
    code = """
        import sys
        import feedline as fl

        def load(source):
            return next(iter(fl.Loader(source, batch_size=2, on_error="replace")))

        whole = fl.ImageFolder(sys.argv[1])
        print(load(fl.Subset(whole, [8, 8]))["image"].shape)
        for index in range(3):
            for run in (load, fl.check):
                try:
                    run(fl.Subset(whole, [8, index]))
                except fl.ConfigError as error:
                    print(error)
    """
    shape, *errors = run_python(code, folder, env={"LD_LIBRARY_PATH": str(tmp_path)}).splitlines()
    assert shape == str((2, 3, *SIZE))
    wanted = [("0.avif", "libavif-dev"), ("1.HEIC", "libheif1"), ("2.jxl", "libjxl-dev")]
    for error, (name, package) in zip(errors, sorted(2 * wanted), strict=True):
        assert name in error
        assert f"apt-get install {package}" in error


def test_jpegs_load_none_of_the_libraries(run_python, photos):
    code = """
        import re, sys, feedline as fl
        fl.Loader(fl.ImageFolder(sys.argv[1]), [fl.Resize((8, 8))], batch_size=2).peek()
        print(re.findall("lib(?:avif|heif|jxl)", open("/proc/self/maps").read()))
    """
    assert run_python(code, photos) == "[]\n"


@pytest.mark.parametrize("suffix", ["", ".jpg"])
def test_the_drop_in_leaves_them_to_pillow(folder, suffix, recwarn):
    from drop_in_support import DataLoader, TorchLoader, torch, torchvision, v1

    for path in (folder / "a").iterdir():
        path.rename(f"{path}{suffix}")
    transform = v1.Compose([v1.CenterCrop(40), v1.PILToTensor()])
    dataset = torchvision.datasets.ImageFolder(folder, transform, is_valid_file=bool)
    ours = DataLoader(dataset, batch_size=8)
    assert torch.equal(next(iter(ours))[0], next(iter(TorchLoader(dataset, batch_size=8)))[0])
    assert ours.is_native == bool(suffix)
    assert any("Pillow read it" in str(each.message) for each in recwarn) == bool(suffix)
