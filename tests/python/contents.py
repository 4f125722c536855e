"""What batches hold, as plain values that compare with ==."""


def rows(batches):
    """(index, label, pixels) for each valid row."""
    found = []
    for batch in batches:
        data = batch.to_numpy()
        columns = zip(batch.valid, batch.indices, data["label"], data["image"], strict=True)
        found += [
            (index, label, image.tobytes()) for valid, index, label, image in columns if valid
        ]
    return found


def epoch(loader, number):
    loader.set_epoch(number)
    return rows(loader)
