import json
import os
import pickle
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import feedline as fl
from contents import resumes_on
from exports import BOX, HEIGHT, LINE, NAMES, PHOTO, WIDTH, delivered, objects_of, photo
from media_files import write_files

pytestmark = pytest.mark.filterwarnings("error::feedline.FeedlineWarning")

NAMED = f"names: {NAMES}\n"
YAML = f"train: images/train\nval: images/val\n{NAMED}"
CLASSES = "cat\nant\nbee\n"
ONE_ANT = [("a.png", [("ant", BOX)])]
SQUARE = "1 0.125 0.25 0.375 0.25 0.375 0.75 0.125 0.75\n"
POSES = f"{YAML}kpt_shape: [3, 3]\nflip_idx: [0, 2, 1]\n"


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def make(tmp_path):
    def make(labels=LINE, yaml=YAML, image=PHOTO, **options):
        files = {"data.yaml": yaml, "images/train/a.png": image, "labels/train/a.txt": labels}
        write_files(tmp_path, files)
        return fl.Yolo("data.yaml", **options)

    return make


def pair(images, labels, stem="a", lines=LINE):
    return {f"{images}/{stem}.png": PHOTO, f"{labels}/{stem}.txt": lines}


def test_it_gives_the_fields_of_coco_in_the_order_of_the_files(tmp_path, make):
    write_files(tmp_path, {"images/train/c.png": PHOTO, "images/train/c.png.bak": PHOTO})
    write_files(tmp_path, pair("images/train", "labels/train", "b", ""))
    write_files(tmp_path, pair("images/train/night", "labels/train/night", "0", "0 .5 .5 1 1"))
    source = make("2 0.5 0.5 0.5 0.5\n" + LINE)
    assert objects_of(source) == [
        ("a.png", [("bee", [20, 10, 60, 30]), ("ant", BOX)]),
        ("b.png", []),
        ("c.png", []),
        ("0.png", [("cat", [0, 0, 80, 40])]),
    ]
    assert (source.classes, source.name(1)) == (NAMES, "images/train/b.png")
    assert repr(source) == "Yolo('data.yaml', split='train'): 4 images in 3 classes"
    first, *_, last = delivered(source, [fl.Resize((20, 20))])
    assert first["boxes"].tolist() == [[5, 5, 15, 15], [2.5, 5, 7.5, 15]]
    assert (first["labels"].tolist(), first["crowd"].tolist()) == ([2, 1], [False, False])
    assert (last["image_id"], last["original_size"].tolist()) == (3, [HEIGHT, WIDTH])
    assert_array_equal(last["transform"], np.diag([0.25, 0.5, 1]))
    with fl.Loader(source, batch_size=1) as loader:
        assert "boxes" in loader.explain()


def test_the_public_sample_is_as_coco_has_it_and_joins_it(public_data, tmp_path):
    folder = public_data / "coco-sample"
    content = json.loads((folder / "instances.json").read_text())
    content["annotations"] = [
        each
        for each in content["annotations"]
        if not each["iscrowd"] and len(each["segmentation"]) == 1
    ]
    (tmp_path / "c.json").write_text(json.dumps(content))
    coco = fl.Coco(folder / "images", "c.json", "instance", dense_labels=True)
    shutil.copytree(folder / "images", "images")
    for image in content["images"]:
        lines = ""
        for each in content["annotations"]:
            if each["image_id"] == image["id"]:
                corners = np.reshape(each["segmentation"], (-1, 2)) / (
                    image["width"],
                    image["height"],
                )
                lines += f"{coco.category_ids.index(each['category_id'])} "
                lines += " ".join(map(str, corners.ravel())) + "\n"
        write_files(tmp_path, {f"labels/{image['file_name'][:-3]}txt": lines})
    yolo = fl.Yolo(".", masks="instance", classes=coco.classes)
    both = delivered(fl.Concat([coco, yolo]))
    for theirs, ours in zip(both[: len(coco)], both[len(coco) :], strict=True):
        assert_array_equal(ours["image"], theirs["image"])
        assert_array_equal(ours["labels"], theirs["labels"])
        assert_allclose(ours["boxes"], theirs["boxes"], atol=0.02)
        assert (ours["masks"] != theirs["masks"]).sum() <= 0.002 * theirs["masks"].sum()


def both_splits(images, labels, val="val"):
    """The validation set is the one to find."""
    return pair(images.format("train"), labels.format("train"), "other") | pair(
        images.format(val), labels.format(val)
    )


USUAL = both_splits("images/{}", "labels/{}")
ROBOFLOW = both_splits("{}/images", "{}/labels", "valid")
# What the export holds, and what is given to Yolo.
EXPORTS = {
    "names as a map": (
        USUAL | {"d.yml": "val: images/val\nnames:\n  2: bee\n  0: cat\n  1: ant"},
        "d.yml",
    ),
    "its folder": (USUAL | {"data.yaml": YAML}, ""),
    "a yaml of another name": (USUAL | {"pets.yaml": YAML}, ""),
    "a relative path": (USUAL | {"cfg/d.yaml": f"path: ..\n{YAML}"}, "cfg/d.yaml"),
    "a path for a script": (
        USUAL | {"v5/data/d.yaml": f"path: ../\n{YAML}".replace("../", "../../")},
        "v5/data/d.yaml",
    ),
    "a stale path": (USUAL | {"data.yaml": f"path: ../datasets/pets\n{YAML}"}, ""),
    "a Windows path": (
        USUAL | {"data.yaml": f"path: D:\\sets\\pets\nval: images\\val\n{NAMED}"},
        "",
    ),
    "stale splits": (USUAL | {"data.yaml": f"val: /content/drive/pets/images/val/\n{NAMED}"}, ""),
    "a list of folders": (USUAL | {"data.yaml": f"val: [images/val]\ntest:\n{NAMED}"}, ""),
    "anchors": (USUAL | {"data.yaml": f"test: &held images/val\nval: *held\n{NAMED}"}, ""),
    "Windows' Notepad": (USUAL | {"data.yaml": YAML.replace("\n", "\r\n").encode("utf-16")}, ""),
    "a list of images": (
        USUAL
        | {"data.yaml": f"val: lists/val.txt\n{NAMED}", "lists/val.txt": "./images/val/a.png\n\n"},
        "",
    ),
    "a list from Windows": (
        USUAL
        | {"val.txt": '\ufeff"C:\\Users\\me\\images\\val\\a.png"\r\n', "classes.txt": CLASSES},
        "val.txt",
    ),
    "Roboflow": (
        ROBOFLOW | {"data.yaml": f"train: ../train/images\nval: ../valid/images\nnc: 3\n{NAMED}"},
        "data.yaml",
    ),
    "Roboflow's older form": (ROBOFLOW | {"data.yaml": f"val: pets-2/valid/images\n{NAMED}"}, ""),
    "one of Roboflow's folders": (ROBOFLOW | {"data.yaml": NAMED}, "valid"),
    "Roboflow for Darknet": (
        both_splits("{}", "{}", "valid") | {"valid/_darknet.labels": CLASSES},
        "",
    ),
    "CVAT's YOLO 1.1": (
        both_splits("obj_{}_data", "obj_{}_data", "valid")
        | {
            "obj.data": "classes = 3\nvalid = data/valid.txt\nnames = data/obj.names\nbackup = b/",
            "obj.names": CLASSES,
            "valid.txt": "data/obj_valid_data/a.png\n",
        },
        "",
    ),
    "CVAT's Ultralytics form, with tracks": (
        pair("images/Validation", "labels/Validation", lines=LINE.replace("\n", " 12\n"))
        | {
            "data.yaml": f"Validation: Validation.txt\n{NAMED}path: .\n",
            "Validation.txt": "data/images/Validation/a.png\n",
        },
        "",
    ),
    "Darknet's VOC": (
        pair("JPEGImages", "labels")
        | {"voc.data": "valid = /home/me/val.txt\nnames = voc.names", "voc.names": CLASSES}
        | {"val.txt": "/home/me/VOC2007/JPEGImages/a.png"},
        "voc.data",
    ),
    "LabelImg": (both_splits("{}", "{}") | {"val/classes.txt": CLASSES}, ""),
    "LabelImg, saving elsewhere": (USUAL | {"labels/val/classes.txt": CLASSES}, ""),
}


@pytest.mark.parametrize("form", ["folder", "zip", "zip of the folder"])
@pytest.mark.parametrize("export", EXPORTS)
def test_exports_as_tools_write_them(tmp_path, export, form):
    files, given = EXPORTS[export]
    write_files(tmp_path / "set", files)
    place = "set"
    if form != "folder":
        place = shutil.make_archive("export", "zip", *(["set"] if form == "zip" else [".", "set"]))
        shutil.rmtree("set")
    source = fl.Yolo(f"{place}/{given}".rstrip("/"), split="val")
    assert (objects_of(source), source.classes) == (ONE_ANT, NAMES)


def test_label_studio(tmp_path):
    files = {"images/f0-my cat.png": PHOTO, "labels/f0-my%20cat.txt": LINE, "classes.txt": CLASSES}
    write_files(tmp_path, files | {"notes.json": '{"categories": [{"id": 0, "name": "old"}]}'})
    assert objects_of(fl.Yolo(".")) == [("f0-my cat.png", [("ant", BOX)])]
    with pytest.raises(fl.ConfigError, match=r'no split "val", nor any other.*fl\.split'):
        fl.Yolo(".", split="val")
    chosen = [{"id": id, "name": name} for id, name in zip((1, 2, 4), NAMES, strict=True)]
    write_files(tmp_path, {"notes.json": json.dumps({"categories": chosen})})
    assert fl.Yolo(".").classes == ["N/A", "cat", "ant", "N/A", "bee"]


def test_a_roboflow_export_within_another_keeps_to_itself(tmp_path):
    yaml = f"train: ../train/images\n{NAMED}roboflow:\n  version: 1\n"
    write_files(tmp_path, pair("train/images", "train/labels", "outer"))
    write_files(tmp_path / "inner", pair("train/images", "train/labels") | {"data.yaml": yaml})
    assert objects_of(fl.Yolo("inner/data.yaml")) == ONE_ANT


def test_root_takes_the_place_of_path(tmp_path):
    write_files(tmp_path / "disk", USUAL)
    write_files(tmp_path, {"cfg/pets.yaml": f"path: elsewhere\n{YAML}download: touch ran\n"})
    with pytest.raises(fl.ConfigError, match=r'has no "images/val", which pets.yaml names.*root='):
        fl.Yolo("cfg/pets.yaml", "val")
    source = fl.Yolo("cfg/pets.yaml", "val", root="disk")
    os.chdir("cfg")
    assert objects_of(pickle.loads(pickle.dumps(source))) == objects_of(source) == ONE_ANT
    assert not list(tmp_path.rglob("ran"))


def test_a_missing_split_is_never_taken_for_another_folder(tmp_path):
    write_files(tmp_path, pair("images", "labels") | {"data.yaml": f"val: valid/images\n{NAMED}"})
    with pytest.raises(fl.ConfigError, match='has no "valid/images"'):
        fl.Yolo("data.yaml", "val")
    with pytest.raises(fl.ConfigError, match=r'no split "train"\. It has val'):
        fl.Yolo("data.yaml")
    write_files(tmp_path, {"data.yaml": f"train: [day/images, night/images]\n{NAMED}"})
    with pytest.raises(fl.ConfigError, match="both lead to images"):
        fl.Yolo("data.yaml")


def test_a_list_keeps_its_order_and_tells_of_missing_images(tmp_path):
    files = pair("images", "labels") | pair("images", "labels", "b", "") | {"classes.txt": CLASSES}
    write_files(tmp_path, files | {"train.txt": "images/b.png\nimages/a.png\nimages/b.png\n"})
    assert objects_of(fl.Yolo(".")) == [("b.png", []), *ONE_ANT, ("b.png", [])]
    write_files(tmp_path, {"train.txt": "images/a.png\nlost/c.png\n"})
    with pytest.raises(fl.ConfigError, match=r'train.txt: line 2 names "lost/c.png"'):
        fl.Yolo(".")
    shutil.rmtree("images")
    with pytest.raises(fl.ConfigError, match=r"train.txt: line 1 .*with its images"):
        fl.Yolo(".")


def test_images_and_labels_that_miss_each_other(tmp_path):
    write_files(tmp_path, {"data.yaml": YAML, "images/train/a.png": PHOTO})
    with pytest.raises(fl.ConfigError, match=r"none of the 1 images.*be labels/train/a\.txt"):
        fl.Yolo("data.yaml")
    files = {
        "labels/train/A.TXT": LINE,
        "images/train/b.png": PHOTO,
        "images/train/b.txt": "A bee.",
    }
    write_files(tmp_path, files)
    assert objects_of(fl.Yolo("data.yaml")) == [*ONE_ANT, ("b.png", [])]
    write_files(tmp_path, {"labels/train/b (1).txt": LINE})
    with pytest.warns(
        fl.FeedlineWarning, match=r"b\.png, and 1 label files have no image.*b \(1\)"
    ):
        fl.Yolo("data.yaml")


@pytest.mark.parametrize(
    "lines",
    [
        "\ufeff1 0.25 0.5 0.25 0.5\r\n\r\n",
        LINE.encode("utf-16"),
        "  1\t0.25  0.5 0.25 0.5 \r",
        "1 0,25 0,5 0,25 0,5",
        "1,0.25,0.5,0.25,0.5",
        "1, 0.25, 0.5, 0.25, 0.5",
        "1;0,25;0,5;0,25;0,5",
        "# class x y w h\n1.000e+00 2.5e-01 .5 +0.25 5E-1",
        "1 0.25 0.5 -0.25 -0.5",
        LINE + "1 0.250 0.5 0.25 0.50\n",
        SQUARE,
        "1 0.125 0.25 0.375 0.5 0.25 0.75",
    ],
)
def test_lines_as_they_are_saved(make, lines):
    assert objects_of(make(lines)) == ONE_ANT


def test_a_box_that_sticks_out_is_cut(make):
    assert objects_of(make("0 0.5 0.9 1.004 0.5")) == [("a.png", [("cat", [0, 26, 80, 40])])]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 20 20 20 20", "has the coordinate 20, which is not normalised"),
        ("1 0.5 1.2 0.1 0.1", "has the coordinate 1.2"),
        ("1 0.1 0.1 30 0.2 0.3 0.3", "has the coordinate 30"),
        ("3 0.5 0.5 0.1 0.1", "has the class 3, and the classes are numbered from 0 to 2"),
        ("-1 0.5 0.5 0.1 0.1", "has the class -1"),
        ("0.5 0.5 0.1 0.1", 'starts with "0.5", which is no class number'),
        ("cat 0.5 0.5 0.1 0.1", 'starts with "cat"'),
        ("1 0.5 0.5 0.1", "has 3 numbers after its class"),
        ("1 0.5 0.5 0.1 0.1 45", "has 5 numbers.*an angle"),
        ("1 0.5 0.5 0.1 0.1 0.5 0.5 2", "has 7 numbers.*kpt_shape"),
        ("1 0.5 nan 0.1 0.1", 'has "nan" where a number belongs'),
    ],
)
def test_a_faulty_line_is_named(make, line, cause):
    with pytest.raises(
        fl.ConfigError, match=rf"^labels/train/a\.txt: line 3 {cause}.*strict=False"
    ):
        make(f"{LINE}\n{line}\n")


def test_faulty_files_can_be_bad_samples(tmp_path, make):
    write_files(tmp_path, pair("images/train", "labels/train", "b"))
    write_files(tmp_path, {"images/train/c.png": b"\x89PNG", "labels/train/c.txt": LINE})
    source = make("9 0.5 0.5 0.1 0.1", strict=False)
    errors = fl.check(source).errors
    assert [error.name for error in errors] == ["images/train/a.png", "images/train/c.png"]
    assert errors[0].cause.startswith("labels/train/a.txt: line 1 has the class 9")
    options = {"batch_size": 3, "on_error": "replace", "max_errors": 2}
    with pytest.warns(fl.FeedlineWarning), fl.Loader(source, **options) as loader:
        assert next(iter(loader))["image_id"].to_numpy().tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("yaml", "cause"),
    [
        ("", "it has no settings"),
        ("train: images/train\nnames:\n\t0: cat", "line 3 is not valid YAML.*a tab"),
        ('path: "C:\\Users\\me"', "line 1 is not valid YAML.*single quotes"),
        (b"train: a\nnames: [caf\xe9]", "line 2 is not UTF-8"),
        (f"{YAML}nc: 4", "it states 4 classes, and has 3 names"),
        (f"{YAML}train: b", 'line 4 sets "train" a second time'),
        ("names: {0: a, 0: b}", "line 1 names class 0 a second time"),
        ("names: {cat: 0}", 'line 1 has "cat" where a class number belongs'),
        ("names: {999999999: a}", "line 1 has .* from 0 to 100000"),
        ("names: cat", 'its names are "cat", which is neither'),
        (f"{YAML}kpt_shape: [17, 4]", "kpt_shape must be"),
        (f"{YAML}kpt_shape: [2, 3]\nflip_idx: [1, 1]", "its flip_idx must have each number"),
        pytest.param("a: " + "[" * 1_000_000, "line 1 is nested more than 32", id="deep"),
        pytest.param("".join(f"a{n}: &a{n} 1\n" for n in range(999)), "line 101", id="anchors"),
        pytest.param("#" * 5_000_000, "it is larger than 4 MiB", id="large"),
        ("names: &a [*a]", "line 1 has a list or a map where a name belongs"),
    ],
)
def test_a_faulty_yaml_is_named(make, yaml, cause):
    with pytest.raises(fl.ConfigError, match=rf"^data\.yaml: {cause}"):
        make(yaml=yaml)


def test_aliases_are_not_expanded(make):
    levels = "".join(f"l{n + 1}: &l{n + 1} [{f'*l{n},' * 9}]\n" for n in range(50))
    assert objects_of(make(yaml=f"l0: &l0 x\n{levels}{YAML}")) == ONE_ANT


def test_classes(make):
    assert make(yaml="train: images/train\nnames: [no, 007, 'é']").classes == ["no", "007", "é"]
    assert make(yaml="train: images/train\nnc: 2").classes == ["0", "1"]
    assert objects_of(make(yaml="train: images/train", classes=NAMES)) == ONE_ANT
    with pytest.raises(fl.ConfigError, match=r"nothing names the classes.*classes="):
        make(yaml="train: images/train")
    assert make(classes=["ant", "dog"])[0]["labels"].tolist() == [0]
    with pytest.raises(
        fl.ConfigError, match="line 1 has the class 1, whose name is not once among"
    ):
        make(classes=["cat"])
    with pytest.raises(fl.ConfigError, match="line 1 has the class 1, which has no name"):
        make(yaml="train: images/train\nnames: {0: a, 2: c}")


@pytest.mark.parametrize("zipped", [False, True])
def test_splits_with_lists_of_their_own_are_numbered_alike(tmp_path, zipped):
    def open_split(name, classes):
        write_files(tmp_path, pair(name, name) | {f"{name}/classes.txt": classes})
        return fl.Yolo(shutil.make_archive(name, "zip", name) if zipped else name)

    open_split("train", CLASSES)
    val = open_split("val", "ant\nbee\n")
    assert (val.classes, val[0]["labels"].tolist()) == (NAMES, [2])
    with pytest.raises(fl.ConfigError, match='the class "dog", which the training set'):
        open_split("val", "ant\ndog\n")


def test_a_list_beside_the_labels_must_not_contradict_the_yaml(tmp_path, make):
    write_files(tmp_path, {"labels/train/classes.txt": "ant\ncat\n"})
    with pytest.raises(fl.ConfigError, match=r'classes.txt gives "ant" the number 0.*give it 1'):
        make()


def test_masks(make):
    square = np.zeros((HEIGHT, WIDTH), np.uint8)
    square[10:30, 10:30] = 1
    assert_array_equal(delivered(make(SQUARE, masks="instance"))[0]["masks"], [square])
    assert_array_equal(delivered(make(masks="instance", box_masks=True))[0]["masks"], [square])
    source = make(SQUARE, masks="semantic")
    assert (source.classes, objects_of(source)) == (["N/A", *NAMES], ONE_ANT)
    assert_array_equal(delivered(source)[0]["mask"], 2 * square)
    with pytest.raises(fl.ConfigError, match=r"line 1 has a box and no polygon.*box_masks"):
        make(masks="instance")
    with pytest.raises(fl.ConfigError, match="keeps for the background"):
        make(SQUARE, masks="semantic", classes=NAMES)


def test_oriented_boxes(make):
    diamond = "0 0.5 -0.25 0.75 0.25 0.5 0.75 0.25 0.25\n"
    assert "oriented_boxes" not in make(diamond)[0]
    (sample,) = delivered(make(diamond + LINE, oriented_boxes=True))
    assert sample["boxes"].tolist() == [[20, 0, 60, 30], BOX]
    assert sample["oriented_boxes"].tolist() == [
        [[40, -10], [60, 10], [40, 30], [20, 10]],
        [[10, 10], [30, 10], [30, 30], [10, 30]],
    ]
    with pytest.raises(fl.ConfigError, match="line 1 has 3 corners, and an oriented box has 4"):
        make("0 0 0 1 0 1 1", oriented_boxes=True)


def test_poses(make):
    box = LINE.strip()
    lines = f"{box} 0.25 0.5 2 0.125 0.25 1 0.9 0.9 0\n0 .5 .5 1 1\n"
    source = make(lines, POSES)
    nothing = [[0, 0, 0]] * 3
    assert source[0]["keypoints"].tolist() == [[[20, 20, 2], [10, 10, 1], [0, 0, 0]], nothing]
    (flipped,) = delivered(source, [fl.RandomHorizontalFlip(1)])
    assert flipped["keypoints"][0].tolist() == [[60, 20, 2], [0, 0, 0], [70, 10, 1]]
    assert "keypoints" not in make(lines, POSES, keypoints=False)[0]
    two = make(f"{box} 0.25 0.5 0 0 -1 -1 1.1 0.5", kpt_shape=(4, 2))
    assert two[0]["keypoints"].tolist() == [[[20, 20, 2], *nothing]]
    with pytest.raises(fl.ConfigError, match=r"line 1 has 7 numbers.*\[3, 3\].* are 13"):
        make(f"{box} 0.25 0.5 2", POSES)
    with pytest.raises(fl.ConfigError, match="line 1 has the coordinate 20"):
        make(f"{box} 20 20 2 0 0 0 0 0 0", POSES)
    with pytest.raises(fl.ConfigError, match="states no kpt_shape"):
        make(keypoints=True)


def test_labels_are_on_the_upright_picture_unless_told(make):
    turned = photo((WIDTH, HEIGHT), orientation=6)
    (sample,) = delivered(make(image=turned))
    assert (sample["image"].shape[:2], sample["boxes"].tolist()) == ((HEIGHT, WIDTH), [BOX])
    (sample,) = delivered(make(image=turned, upright=False))
    assert (sample["image"].shape[:2], sample["boxes"].tolist()) == (
        (WIDTH, HEIGHT),
        [[5, 20, 15, 60]],
    )
    upside_down = photo(orientation=3)
    assert delivered(make(image=upside_down))[0]["image"][-1, -1, 0] == 255
    source = make(image=upside_down, upright=False)
    assert delivered(source, [fl.Decode(orient=False)])[0]["image"][0, 0, 0] == 255


def test_a_copy_resumes_and_other_labels_do_not(tmp_path, make):
    source = make()
    pickled = pickle.dumps(source)
    shutil.copytree(tmp_path, tmp_path / "copy")
    assert resumes_on(source, fl.Yolo("copy/data.yaml"))
    assert not resumes_on(source, make("2" + LINE[1:]))
    with pytest.raises(fl.ConfigError, match="its data has changed"):
        pickle.loads(pickled)[0]
