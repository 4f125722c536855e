"""The files that the examples in the docs read: a tiny stand-in for each data set named."""

import json
import os
import shutil

import datasets
import numpy as np
from PIL import Image

from audio_support import ffmpeg, noise, write_sound
from exports import voc_object, voc_xml
from media_files import sound, video, write_files
from records import write_records
from shards import write_shard

BREEDS = ("beagle", "collie", "poodle")


def write_all(root, photos):
    """`photos` is a folder of class folders."""
    for name in ("imagenet/train", "imagenet/val", "build/demo/photos", "scraped"):
        shutil.copytree(photos, root / name)
    jpegs = sorted(photos.glob("*/*.jpg"))
    shutil.copy(jpegs[0], root / "cat.jpg")
    (root / "scraped/bee/cut.jpg").write_bytes(jpegs[0].read_bytes()[:2048])
    for write in (write_lists, write_shards, write_coco, write_voc, write_hugging_face):
        write(root, jpegs)
    write_exports(root, jpegs)
    write_sounds(root)
    write_tables(root, jpegs)
    write_arrays(root)
    write_media(root)
    for name, folder in {"photos": "imagenet", "images": "images", "coco": "coco"}.items():
        shutil.make_archive(root / name, "zip", root, folder)
    for path in root.rglob("*"):
        os.utime(path, (0, 1e9))  # A remote shard that is new would be waited for.


def copy_into(folder, files):
    folder.mkdir(parents=True)
    for file in files:
        shutil.copy(file, folder)


def write_lists(root, jpegs):
    copy_into(root / "images", jpegs)
    rows = [(jpeg.name, BREEDS[n % 3], "train" if n % 4 else "val") for n, jpeg in enumerate(jpegs)]
    tables = {
        "pets.csv": ["file,breed,split", *map(",".join, rows)],
        "faces.tsv": ["file\tsmiling\tglasses", *(f"images/{row[0]}\t1\t0" for row in rows)],
    }
    tables["train.csv"] = tables["val.csv"] = tables["pets.csv"]
    for name, lines in tables.items():
        (root / name).write_text("\n".join(lines))


def write_media(root):
    write_files(root / "kinetics/train", {f"{BREEDS[n % 3]}/{n}.mp4": video(n) for n in range(8)})
    row = {"audio_filepath": "a.wav", "offset": 0.1, "duration": 0.5, "text": "yes"}
    write_files(root, {"a.wav": sound(1), "manifest.json": json.dumps(row)})
    write_files(root, {"a.mp4": video(1), "actions.csv": "path,start,end,label\na.mp4,0,1,run"})


def write_shards(root, jpegs):
    image = min((jpeg.read_bytes() for jpeg in jpegs), key=len)
    for number in range(147):
        members = [(f"{number}.jpg", image), (f"{number}.cls", b"1")]
        write_shard(root / f"train-{number:04}.tar", members)
    np.save(root / "pose.npy", np.zeros((17, 2), np.float32))
    mask_for(jpegs[0]).save(root / "seg.png")
    files = {"0.jpg": jpegs[0], "0.seg.png": root / "seg.png", "0.npy": root / "pose.npy"}
    write_shard(root / "scenes/0.tar", [(name, file.read_bytes()) for name, file in files.items()])


def write_tables(root, jpegs):
    files = [jpeg.read_bytes() for jpeg in jpegs]
    features = datasets.Features(image=datasets.Image(), label=datasets.ClassLabel(names=BREEDS))
    pets = datasets.Dataset.from_list([{"image": file, "label": 1} for file in files], features)
    pets.to_parquet(root / "pets/data/train-00000-of-00001.parquet")
    objects = {"bbox": [[1.0, 2.0, 3.0, 4.0]], "category": [0]}
    scenes = datasets.Dataset.from_list([{"image": file, "objects": objects} for file in files])
    scenes.to_parquet(root / "cppe5.parquet")
    example = {"image/class/label": 1, "image/object/bbox/xmin": [0.1]}
    examples = [{"image/encoded": file, **example} for file in files]
    write_records(root / "records/train-00000-of-00001", examples)


def write_sounds(root):
    for number in range(4):
        sound = write_sound(root / f"speech/{number}.flac", noise(24000 + 999 * number), 22050)
    (root / "talks").mkdir()
    talks = (root / f"talks/{number}.mp4" for number in range(2))
    ffmpeg("-f", "lavfi", "-i", "testsrc=s=32x32:d=1", "-i", sound, *talks)


def size_of(image):
    with Image.open(image) as opened:
        return opened.size


def mask_for(image):
    return Image.new("L", size_of(image), 1)


def write_coco(root, jpegs):
    images, annotations = [], []
    for number, jpeg in enumerate(jpegs[:3]):
        width, height = size_of(jpeg)
        images.append({"id": number, "file_name": jpeg.name, "width": width, "height": height})
        triangle = {"bbox": [10, 10, 40, 40], "segmentation": [[10, 10, 50, 10, 50, 50]]}
        annotations.append({"id": number, "image_id": number, "category_id": 1, **triangle})
    content = {"images": images, "annotations": annotations, "categories": [{"id": 1, "name": "a"}]}
    points = {"keypoints": [20, 30, 2, 40, 30, 1]}
    posed = {
        "annotations": [each | points for each in annotations],
        "categories": [{"id": 1, "name": "a", "keypoints": ["left_eye", "right_eye"]}],
    }
    captions = {"annotations": [{"image_id": each["id"], "caption": "a"} for each in images]}
    for part in ("train2017", "val2017"):
        copy_into(root / "coco" / part, jpegs[:3])
        (root / f"coco/person_keypoints_{part}.json").write_text(json.dumps(content | posed))
        (root / f"coco/captions_{part}.json").write_text(json.dumps(content | captions))
        (root / f"coco/instances_{part}.json").write_text(json.dumps(content))


def write_voc(root, jpegs):
    copy_into(root / "voc/images", jpegs[:3])
    (root / "voc/masks").mkdir()
    for jpeg in jpegs[:3]:
        mask_for(jpeg).save(root / f"voc/masks/{jpeg.stem}.png")


def write_exports(root, jpegs):
    """In YOLO's form, with boxes, with four corners and with poses; and in Pascal VOC's."""
    box = "0 0.5 0.5 0.4 0.4"
    corners = "0 0.5 0.2 0.8 0.5 0.5 0.8 0.2 0.5"
    for name, line, more in (
        ("pets", box, ""),
        ("cells", corners, ""),
        ("ships", corners, ""),
        ("people", f"{box} 0.4 0.4 2 0.6 0.4 2", "kpt_shape: [2, 3]\nflip_idx: [1, 0]"),
    ):
        files = {"data.yaml": f"train: images/train\nval: images/val\nnames: [a]\n{more}"}
        for split in ("train", "val"):
            copy_into(root / name / "images" / split, jpegs[:5])
            files |= {f"labels/{split}/{jpeg.stem}.txt": line for jpeg in jpegs[:5]}
        write_files(root / name, files)
    stems = "\n".join(jpeg.stem for jpeg in jpegs[:3])
    files = {f"ImageSets/Main/{split}.txt": stems for split in ("train", "val")}
    for jpeg in jpegs[:3]:
        files[f"Annotations/{jpeg.stem}.xml"] = voc_xml(voc_object(), size=size_of(jpeg)[::-1])
    copy_into(write_files(root / "VOC2012", files) / "JPEGImages", jpegs[:3])


def write_hugging_face(root, jpegs):
    table = datasets.Dataset.from_dict({"image": list(map(str, jpegs[:3])), "label": [0, 1, 2]})
    table.cast_column("image", datasets.Image()).save_to_disk(root / "beans")


def write_arrays(root):
    np.save(root / "labels.npy", [0, 1])
    np.save(root / "pixels.npy", np.zeros((2, 32, 32, 3), np.uint8))
    (root / "data").mkdir()
    for number in range(2):
        np.arange(5000, dtype=np.uint16).tofile(root / f"data/train_{number}.bin")
