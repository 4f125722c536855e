"""Detection on COCO:  python detection.py IMAGES ANNOTATIONS [DEVICE]"""

import sys

import numpy as np

import feedline as fl

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

source = fl.Coco(sys.argv[1], sys.argv[2])  # masks="instance" adds a mask for each box.
device = sys.argv[3] if len(sys.argv) > 3 else "auto"
ssd_recipe = [
    fl.RandomPhotometricDistort(),
    fl.RandomZoomOut(fill=(124, 116, 104)),
    fl.RandomIoUCrop(),
    fl.RandomHorizontalFlip(),
    fl.Resize((640, 640)),
    fl.SanitizeBoundingBoxes(),
    fl.Normalize(MEAN, STD),
]

with fl.Loader(source, ssd_recipe, batch_size=16, shuffle=True, seed=7, device=device) as train:
    objects = 0
    for batch in train:
        data = batch.to_torch()
        # Boxes and labels are padded to the batch's longest list. torchvision's models take these.
        targets = [
            {"boxes": data["boxes"][row, :count], "labels": data["labels"][row, :count]}
            for row, count in enumerate(data["boxes_count"].tolist())
        ]
        objects += sum(len(target["labels"]) for target in targets)
    print(f"trained on {objects} objects in {len(source)} images")

val_recipe = [fl.Letterbox(640), fl.Normalize(MEAN, STD)]
with fl.Loader(source, val_recipe, batch_size=16, device=device) as val:
    results = []
    for batch in val:
        data = batch.to_numpy()
        for row in np.flatnonzero(batch.valid):
            predicted = data["boxes"][row, : data["boxes_count"][row]]  # A model's would go here.
            back = np.linalg.inv(data["transform"][row])
            corners = predicted.reshape(-1, 2, 2) @ back[:2, :2].T + back[:2, 2]
            results += [(data["image_id"][row], [*low, *(high - low)]) for low, high in corners]
    print(f"mapped {len(results)} boxes back to their files")
    for image_id, box in results[:1]:
        print(f"image {image_id} has one at", *(f"{number:.1f}" for number in box))
