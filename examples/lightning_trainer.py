"""Lightning needs only the import:  python lightning_trainer.py FOLDER [CHECKPOINT]

Its checkpoints hold the loader's state, so one from the middle of an epoch resumes there.
"""

import sys
from typing import Any

import lightning
import torch
from small_model import network, photos

from feedline.torch import DataLoader


class Classifier(lightning.LightningModule):  # type: ignore[misc]
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.network = network(classes)

    def training_step(self, batch: Any) -> Any:
        images, labels = batch
        loss = torch.nn.functional.cross_entropy(self.network(images), labels)
        self.log("loss", loss)
        return loss

    def configure_optimizers(self) -> Any:
        return torch.optim.Adam(self.parameters(), lr=0.01)


if __name__ == "__main__":
    dataset = photos(sys.argv[1])
    loader: Any = DataLoader(dataset, batch_size=8, shuffle=True, num_workers=2)
    trainer = lightning.Trainer(max_epochs=2, logger=False, enable_progress_bar=False)
    checkpoint = sys.argv[2] if len(sys.argv) > 2 else None
    trainer.fit(Classifier(len(dataset.classes)), loader, ckpt_path=checkpoint)
    print(f"step {trainer.global_step}: loss {trainer.callback_metrics['loss']:.3f}")
