"""Top-down pose estimation on COCO:  python pose.py IMAGES KEYPOINTS_JSON [DEVICE]"""

import sys

import numpy as np

import feedline as fl

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

people = fl.PerObject(fl.Coco(sys.argv[1], sys.argv[2], keypoints=True))
device = sys.argv[3] if len(sys.argv) > 3 else "auto"
recipe = [
    fl.ObjectCrop((256, 192), scale=(0.75, 1.25), shift=0.1, degrees=45, rotation_p=0.6),
    fl.RandomHorizontalFlip(),  # It also swaps the left and right points.
    fl.Normalize(MEAN, STD),
]

with fl.Loader(people, recipe, batch_size=64, shuffle=True, seed=7, device=device) as train:
    points = 0
    for batch in train:
        keypoints = batch.to_torch()["keypoints"][:, 0]  # (64, 17, 3): each row has one person.
        points += int((keypoints[..., 2] > 0).sum())  # The loss ignores the others.
    print(f"trained on {points} points of {len(people)} people")

val_recipe = [fl.ObjectCrop((256, 192)), fl.Normalize(MEAN, STD)]
with fl.Loader(people, val_recipe, batch_size=64, device=device) as val:
    results = []
    for batch in val:
        data = batch.to_numpy()
        for row in np.flatnonzero(batch.valid):
            predicted = data["keypoints"][row, 0, :, :2]  # A model's would go here.
            back = np.linalg.inv(data["transform"][row])
            results.append((data["image_id"][row], predicted @ back[:2, :2].T + back[:2, 2]))
    image_id, (nose, *_) = results[0]
    print(f"image {image_id} has a nose at {nose[0]:.1f} {nose[1]:.1f}")
