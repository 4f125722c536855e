"""Writes TFRecord files, with the tfrecord package."""

from tfrecord import TFRecordWriter


def write_records(path, examples):
    """Each example is a dict of bytes, floats or integers, or of lists of them."""
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = TFRecordWriter(str(path))
    for example in examples:
        writer.write({key: (value, _type_of(value)) for key, value in example.items()})
    writer.close()
    return path


def _type_of(value):
    first = value[0] if isinstance(value, list) and value else value
    return {bytes: "byte", float: "float"}.get(type(first), "int")
