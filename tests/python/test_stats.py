"""What stats() and trace() tell."""

import json
import time

import pytest

import feedline as fl


def nap(sample, rng):
    time.sleep(0.02)
    return sample


def test_time_is_told_by_stage_and_by_op(make_loader):
    crop, flip, slow = fl.RandomResizedCrop(16), fl.RandomHorizontalFlip(), fl.Map(nap)
    loader = make_loader([crop, flip, slow])
    list(loader)
    loader.close()
    stats = json.loads(json.dumps(loader.stats()))
    stages, ops = stats["stage_seconds"], stats["op_seconds"]
    assert set(stages) == {"read", "decode", "ops", "write", "transfer"}
    assert min(stages["read"], stages["decode"], stages["write"]) > 0
    assert set(ops) == {repr(crop), repr(flip), repr(slow)}
    assert sum(ops.values()) == pytest.approx(stages["ops"])
    assert ops[repr(slow)] >= 0.9 * 23 * 0.02
    assert 0 < stats["ring_occupancy"] <= 1


def test_a_transform_inside_a_map_counts_for_the_map(make_loader):
    def crop(sample, rng):
        return {"image": fl.Transform([fl.CenterCrop(8)], layout="NHWC")(sample["image"])}

    loader = make_loader([fl.Map(crop)])
    list(loader)
    assert set(loader.stats()["op_seconds"]) == {"Map(crop)"}


def test_an_unused_loader_has_no_bottleneck(make_loader):
    stats = make_loader().stats()
    assert (stats["bottleneck"], stats["wait_share"], stats["cache_hit_rate"]) == ("none", 0, 0)


def test_a_trace_has_the_threads_and_ends_with_its_block(make_loader, tmp_path):
    loader = make_loader([fl.RandomResizedCrop(16), fl.Map(nap)], prefetch=1)
    file = tmp_path / "trace.json"
    with loader.trace(file):
        assert json.loads(file.read_text())["traceEvents"]
        list(loader)
    text = file.read_text()
    events = json.loads(text)["traceEvents"]
    spans = [event for event in events if event["ph"] == "X"]
    assert {"make rows", "ship batch", "wait for batch"} <= {span["name"] for span in spans}
    assert sum(span["args"]["n"] for span in spans if span["name"] == "make rows") >= 18
    assert max(span["dur"] for span in spans) >= 20_000
    named = {event["tid"] for event in events if event["name"] == "thread_name"}
    assert {span["tid"] for span in spans} == named
    assert "jpg" not in text
    list(loader)
    assert file.read_text() == text


def test_closing_ends_a_trace(make_loader, tmp_path):
    loader = make_loader()
    loader.trace(tmp_path / "trace.json")
    list(loader)
    loader.close()
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert sum(event["name"] == "ready batches" for event in events) == len(loader)


@pytest.mark.parametrize("file", ["", "/dev/full", "missing/trace.json"])
def test_a_trace_that_cannot_be_written_says_so(make_loader, file):
    with pytest.raises(fl.ConfigError, match="trace"):
        make_loader().trace(file)


def test_stop_trace_ends_a_trace(make_loader, tmp_path):
    loader = make_loader()
    loader.trace(tmp_path / "trace.json")
    list(loader)
    loader.stop_trace()
    text = (tmp_path / "trace.json").read_text()
    list(loader)
    loader.close()
    assert "ready batches" in text
    assert (tmp_path / "trace.json").read_text() == text
