"""Training in JAX, with no PyTorch:  python jax_trainer.py FOLDER [DEVICE]"""

import sys

import jax
import jax.numpy as jnp

import feedline as fl

Weights = dict[str, jax.Array]

source = fl.ImageFolder(sys.argv[1])
loader = fl.Loader(
    source,
    [fl.RandomResizedCrop(64), fl.RandomHorizontalFlip(), fl.Normalize(0.45, 0.25)],
    batch_size=8,
    shuffle=True,
    layout="NHWC",
    last_batch="pad",  # Every batch has one shape, so the step is compiled once.
    device=sys.argv[2] if len(sys.argv) > 2 else "auto",
)


def mean_loss(weights: Weights, batch: dict[str, jax.Array]) -> jax.Array:
    features = jax.lax.conv_general_dilated(
        batch["image"], weights["filters"], (4, 4), "VALID", None, None, ("NHWC", "HWIO", "NHWC")
    )
    logits = jax.nn.relu(features).mean((1, 2)) @ weights["classifier"]
    losses = -jnp.take_along_axis(jax.nn.log_softmax(logits), batch["label"][:, None], 1)[:, 0]
    return losses.mean(where=batch["valid"])


@jax.jit
def step(weights: Weights, batch: dict[str, jax.Array]) -> tuple[Weights, jax.Array]:
    loss, slopes = jax.value_and_grad(mean_loss)(weights, batch)
    return {name: weights[name] - 0.2 * slopes[name] for name in weights}, loss


weights = {
    "filters": 0.1 * jax.random.normal(jax.random.key(0), (5, 5, 3, 16)),
    "classifier": jnp.zeros((16, len(source.classes))),
}
for epoch in range(5):
    for batch in loader:
        weights, loss = step(weights, batch.to_jax())
    print(f"epoch {epoch}: loss {loss:.3f}")
