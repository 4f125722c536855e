import io
import pickle
import shutil

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

import feedline as fl
from contents import resumes_on
from exports import (
    BOX,
    HEIGHT,
    LINE,
    PHOTO,
    WIDTH,
    delivered,
    objects_of,
    photo,
    voc_object,
    voc_xml,
)
from media_files import write_files

pytestmark = pytest.mark.filterwarnings("error::feedline.FeedlineWarning")

ANT = voc_xml(voc_object())
ONE_ANT = [("a.png", [("ant", BOX)])]


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def make(tmp_path):
    def make(xml=ANT, image=PHOTO, **options):
        write_files(tmp_path, {"JPEGImages/a.png": image, "Annotations/a.xml": xml})
        return fl.Voc("JPEGImages", "Annotations", **options)

    return make


def pair(stem, *names, images="JPEGImages", annotations="Annotations"):
    xml = voc_xml(*map(voc_object, names))
    return {f"{images}/{stem}.png": PHOTO, f"{annotations}/{stem}.xml": xml}


def test_it_gives_the_fields_of_coco_and_difficult(tmp_path, make):
    write_files(tmp_path, pair("b"))
    head = "<part><name>head</name><bndbox><xmin>5</xmin><ymin>5</ymin></bndbox></part>"
    whole = voc_object("person", (1, 1, WIDTH, HEIGHT), f"<difficult>1</difficult>{head}")
    source = make(voc_xml(whole, voc_object(), more="<owner><name>Me</name></owner>"))
    assert objects_of(source) == [
        ("a.png", [("person", [0, 0, 80, 40]), ("ant", BOX)]),
        ("b.png", []),
    ]
    assert repr(source) == "Voc('Annotations'): 2 images in 2 classes"
    first, second = delivered(source)
    assert (first["labels"].tolist(), first["difficult"].tolist()) == ([1, 0], [True, False])
    assert (first["crowd"].tolist(), second["image_id"]) == ([False, False], 1)
    ops = [fl.CenterCrop(10), fl.SanitizeBoundingBoxes()]
    assert delivered(source, ops)[0]["difficult"].tolist() == [True]


def test_it_joins_a_yolo(tmp_path, make):
    voc = make(
        voc_xml(voc_object(more="<difficult>true</difficult>")),
        classes=["cat", "ant"],
        difficult_as_crowd=True,
    )
    write_files(tmp_path, {"yolo/a.png": PHOTO, "yolo/a.txt": LINE})
    both = delivered(fl.Concat([voc, fl.Yolo("yolo", classes=voc.classes)]))
    assert [(each["boxes"].tolist(), each["labels"][0], each["crowd"][0]) for each in both] == [
        ([BOX], 1, True),
        ([BOX], 1, False),
    ]


CVAT = "<source><database>Unknown</database><image>Unknown</image></source>"
TURNED = "<attributes><attribute><name>rotation</name><value>90.0</value></attribute></attributes>"


@pytest.mark.parametrize(
    ("corners", "mark", "more", "one_based", "box"),
    [
        ((11, 11, 11, 11), "", "", None, [10, 10, 11, 11]),
        (("11.0", " 11 ", "30.0", "3e1"), "", "", None, BOX),
        ((30, 30, 11, 11), "", "", None, BOX),
        ((0, 10, 30, 30), "", "", None, [0, 10, 30, 30]),
        (("10.5", 10, "30,25", 30), "", "", None, [10.5, 10, 30.25, 30]),
        (BOX, CVAT, "", None, BOX),
        ((10, 15, 30, 25), CVAT, TURNED, None, [15, 10, 25, 30]),
        (BOX, "", "", False, BOX),
        ((0, 11, 81, 41), "", "", True, [0, 10, 80, 40]),
    ],
)
def test_how_corners_are_read(make, corners, mark, more, one_based, box):
    source = make(voc_xml(voc_object("ant", corners, more), more=mark), one_based=one_based)
    assert objects_of(source) == [("a.png", [("ant", box)])]


@pytest.mark.parametrize(
    "encode",
    [
        lambda xml: "\ufeff" + xml.replace("\n", "\r\n"),
        lambda xml: f'\n<?xml version="1.0"?>\n<!DOCTYPE annotation>{xml}',
        lambda xml: f'<?xml version="1.0" encoding="utf-8"?>{xml}'.encode("utf-16"),
        lambda xml: f'<?xml version="1.0" encoding="GB2312"?>{xml}'.encode("gb2312"),
        lambda xml: xml.replace("猫", "\n  <![CDATA[猫]]> <!-- a cat -->"),
    ],
)
def test_files_as_they_are_saved(make, encode):
    assert objects_of(make(encode(voc_xml(voc_object("猫"))))) == [("a.png", [("猫", BOX)])]


@pytest.mark.parametrize(
    ("xml", "cause"),
    [
        ("", "it is empty"),
        (ANT[:-20], "line 5 is not valid XML"),
        (ANT.replace("ant<", "é<").encode("latin-1"), "line 3 is not valid XML.*UTF-8"),
        (voc_xml(voc_object("")), "line 2 has an object with no <name>"),
        (voc_xml(voc_object(corners=(1, 2, 3))), "line 2 has an object with no <ymax>"),
        (voc_xml(voc_object(corners=(1, "", 3, 4))), 'line 4 has "" where a coordinate belongs'),
        (voc_xml(voc_object(corners=(1, 2, "1,024", 4))), "line 4 .* decimals or thousands"),
        (voc_xml(voc_object(corners=(0.1, 0.1, 0.5, 0.5))), "line 2 .* fractions of the image"),
        (f'<!DOCTYPE a [<!ENTITY b "c">]>{ANT}', "line 1 has a DOCTYPE with definitions"),
        pytest.param("<annotation>" * 99_999, "line 1 is nested more than 32 deep", id="deep"),
    ],
)
def test_a_faulty_file_is_named(tmp_path, make, xml, cause):
    write_files(tmp_path, pair("b", "bee"))
    with pytest.raises(fl.ConfigError, match=rf"^Annotations/a\.xml: {cause}.*in 1 of the 2"):
        make(xml)
    (error,) = fl.check(make(xml, strict=False)).errors
    assert (error.name, error.cause[:17]) == ("JPEGImages/a.png", "Annotations/a.xml")


BOTH = pair("b", "ant", "bee") | pair("a", "bee")
# In each, the validation set has a.png and no ant.
EXPORTS = {
    "VOCdevkit": {
        f"VOCdevkit/VOC2012/{name}": content
        for name, content in (BOTH | {"ImageSets/Main/val.txt": "a\n"}).items()
    },
    "a list of paths": BOTH | {"ImageSets/Main/Valid.txt": "\ufeffD:\\voc\\JPEGImages\\a.png\r\n"},
    "one class's list": BOTH | {"ImageSets/Main/val.txt": "a  1\nb -1\n"},
    "CVAT": pair("a", "bee")
    | {
        "ImageSets/Main/val.txt": "a",
        "labelmap.txt": "# label\nbackground:0,0,0::\nant:1,2,3::\nbee:::",
    },
    "Roboflow": pair("b", "ant", "bee", images="train", annotations="train")
    | pair("a", "bee", images="valid", annotations="valid"),
    "a folder for each split": pair(
        "b", "ant", "bee", images="images/train", annotations="annotations/train"
    )
    | pair("a", "bee", images="images/val", annotations="annotations/val"),
    "both folders in each split": pair(
        "b", "ant", "bee", images="train/images", annotations="train/Annotations"
    )
    | pair("a", "bee", images="val/images", annotations="val/Annotations"),
}


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("export", EXPORTS)
def test_splits_are_found_and_numbered_alike(tmp_path, export, zipped):
    write_files(tmp_path / "set", EXPORTS[export])
    place = shutil.make_archive("export", "zip", "set") if zipped else "set"
    source = fl.Voc(place, split="val")
    assert (objects_of(source), source.classes) == ([("a.png", [("bee", BOX)])], ["ant", "bee"])
    with pytest.raises(fl.ConfigError, match=r'has no split "test"\. It has .*[Vv]al'):
        fl.Voc(place, split="test")


def test_splits_in_folders_or_archives_of_their_own(tmp_path):
    write_files(tmp_path, EXPORTS["Roboflow"])
    with pytest.raises(fl.ConfigError, match=r"has the splits train, valid\. Choose one"):
        fl.Voc(".")
    for name in ("train", "valid"):
        shutil.make_archive(name, "zip", name)
    assert fl.Voc("valid", "valid").classes == fl.Voc("valid.zip").classes == ["ant", "bee"]
    write_files(tmp_path, pair("a", "bee", "cow", images="valid", annotations="valid"))
    with pytest.raises(fl.ConfigError, match="valid has classes that train lacks: cow"):
        fl.Voc("valid")


def test_a_list_keeps_its_order(tmp_path):
    write_files(
        tmp_path, BOTH | {"JPEGImages/c.png": PHOTO, "ImageSets/Main/train.txt": "b\nc\na\n"}
    )
    with pytest.warns(fl.FeedlineWarning, match=r"such as JPEGImages/c\.png.*backgrounds"):
        source = fl.Voc("JPEGImages", "Annotations", split="train")
    assert [(name, len(found)) for name, found in objects_of(source)] == [
        ("b.png", 2),
        ("c.png", 0),
        ("a.png", 1),
    ]
    with pytest.warns(fl.FeedlineWarning, match=r"such as JPEGImages/c\.png.*left out"):
        assert len(fl.Voc(".")) == 2
    write_files(tmp_path, {"ImageSets/Main/train.txt": "a\nd\n"})
    with pytest.raises(fl.ConfigError, match=r'train\.txt: it names "d", which has neither'):
        fl.Voc(".", split="train")


def test_a_file_s_own_name_counts_before_its_filename(tmp_path, make):
    def naming(image):
        return voc_xml(voc_object(), more=f"<filename>{image}</filename>")

    write_files(tmp_path, pair("b") | {"Annotations/notes.xml": "<notes/>"})
    assert objects_of(make(naming("b.png"))) == [*ONE_ANT, ("b.png", [])]
    write_files(tmp_path, {"Annotations/c.xml": naming("b.png")})
    with pytest.raises(fl.ConfigError, match=r"c\.xml: it has no image in JPEGImages"):
        make()
    write_files(tmp_path, {"Annotations/c.xml": naming("C:\\x\\d.png"), "JPEGImages/d.png": PHOTO})
    assert make().name(2) == "JPEGImages/d.png"
    write_files(tmp_path, {"JPEGImages/a.jpg": PHOTO})
    with pytest.raises(fl.ConfigError, match=r"its image may be a\.jpg or a\.png"):
        make()


def test_classes(make):
    xml = voc_xml(voc_object("Cat"), voc_object("cat"))
    with pytest.raises(fl.ConfigError, match='has the classes "Cat" and "cat"'):
        make(xml)
    assert make(xml, classes=["dog", "cat"])[0]["labels"].tolist() == [1, 1]
    assert make(xml, classes=["cat", "Cat"])[0]["labels"].tolist() == [1, 0]
    with pytest.raises(fl.ConfigError, match=r'a\.xml: it has the class "ant", which is not'):
        make(classes=["cat"])
    assert make(voc_xml(voc_object("a b"), voc_object("a\xa0b"))).classes == ["a b"]
    assert len(make(voc_xml(voc_object("côte"), voc_object("cète"))).classes) == 2
    with pytest.raises(fl.ConfigError, match="accents are encoded in different ways"):
        make(voc_xml(voc_object("caf\xe9"), voc_object("cafe\u0301")))


def test_what_is_no_data_set_is_refused(tmp_path, make):
    with pytest.raises(fl.ConfigError, match="found none of Pascal VOC's XML files"):
        make("<annotations/>")
    with pytest.raises(fl.ConfigError, match=r"a\.xml is no folder"):
        fl.Voc("JPEGImages", "Annotations/a.xml")
    with pytest.raises(fl.ConfigError, match="found no images in Annotations"):
        fl.Voc("Annotations", "JPEGImages")


def test_sizes_that_are_missing_or_wrong(make):
    for size in (None, (0, 0), ("", "NaN"), ("40.0", 80)):
        assert delivered(make(voc_xml(voc_object(), size=size)))[0]["boxes"].tolist() == [BOX]
    xml = voc_xml(voc_object(), size=(2 * HEIGHT, 2 * WIDTH))
    with pytest.raises(
        fl.DataError, match=r"is 80x40, but Annotations/a\.xml says 160x80.*wrong_size"
    ):
        delivered(make(xml))
    assert delivered(make(xml, wrong_size="scale"))[0]["boxes"].tolist() == [[5, 5, 15, 15]]
    assert delivered(make(xml, wrong_size="ignore"))[0]["boxes"].tolist() == [BOX]


@pytest.mark.parametrize(
    ("stated", "corners", "size"),
    [
        ((HEIGHT, WIDTH), (11, 11, 30, 30), (HEIGHT, WIDTH)),
        ((WIDTH, HEIGHT), (11, 11, 30, 30), (WIDTH, HEIGHT)),
        (None, (11, 11, 70, 30), (HEIGHT, WIDTH)),
        (None, (11, 11, 30, 70), (WIDTH, HEIGHT)),
    ],
)
def test_the_size_or_the_boxes_tell_whether_exif_was_heeded(make, stated, corners, size):
    xml = voc_xml(voc_object("ant", corners), size=stated)
    (sample,) = delivered(make(xml, photo((WIDTH, HEIGHT), orientation=6)))
    assert sample["image"].shape[:2] == tuple(sample["original_size"]) == size
    assert sample["boxes"].tolist() == [[10, 10, *corners[2:]]]


def test_an_orientation_that_nothing_tells_of_is_asked_for(make):
    source = make(image=photo(orientation=3))
    with pytest.raises(fl.Error, match=r"Decode\(orient=True\)"):
        delivered(source)
    assert delivered(source, [fl.Decode(orient=True)])[0]["image"][-1, -1, 0] == 255


def test_masks_of_polygons_and_boxes(make):
    square = np.zeros((HEIGHT, WIDTH), np.uint8)
    square[10:30, 10:30] = 1
    corners = enumerate([(10, 10), (20, 10), (20, 30), (10, 30)], 1)
    polygon = "".join(f"<x{n}>{x}</x{n}><y{n}>{y}</y{n}>" for n, (x, y) in corners)
    source = make(voc_xml(voc_object(more=f"<polygon>{polygon}</polygon>")), masks="instance")
    assert_array_equal(delivered(source)[0]["masks"], [square * (np.arange(WIDTH) < 20)])
    with pytest.raises(fl.ConfigError, match=r"no <polygon>.*box_masks=True"):
        make(masks="instance")
    assert_array_equal(delivered(make(masks="semantic", box_masks=True))[0]["mask"], square)


def test_masks_of_segmentation_object(tmp_path, make):
    numbers = np.zeros((HEIGHT, WIDTH), np.uint8)
    numbers[12:20, 52:60], numbers[12:20, 12:20], numbers[20, 12:20] = 1, 2, 255
    file, picture = io.BytesIO(), Image.fromarray(numbers)
    picture.putpalette(np.random.default_rng(0).bytes(768))
    picture.save(file, "PNG")
    lists = {"ImageSets/Main/val.txt": "a\nb", "ImageSets/Segmentation/val.txt": "a"}
    write_files(tmp_path, {"SegmentationObject/a.png": file.getvalue()} | lists | pair("b", "ant"))
    objects = voc_object("bee", (51, 11, 70, 30)), voc_object()
    (sample,) = delivered(make(voc_xml(*objects), split="val", masks="instance"))
    assert_array_equal(sample["masks"], [numbers == 1, numbers == 2])
    source = make(voc_xml(*objects), split="val", masks="semantic")
    assert source.classes == ["N/A", "ant", "bee"]
    assert_array_equal(delivered(source)[0]["mask"], np.where(numbers % 255, 3 - numbers, numbers))
    with pytest.raises(fl.DataError, match=r"SegmentationObject/a\.png: .* another order"):
        delivered(make(voc_xml(*objects[::-1]), split="val", masks="instance"))


def test_a_copy_resumes_and_other_boxes_do_not(tmp_path, make):
    source = make()
    assert objects_of(pickle.loads(pickle.dumps(source))) == ONE_ANT
    shutil.copytree(tmp_path, tmp_path / "copy")
    assert resumes_on(source, fl.Voc("copy"))
    assert not resumes_on(source, make(voc_xml(voc_object(corners=(11, 11, 30, 31)))))
