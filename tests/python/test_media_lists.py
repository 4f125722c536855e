"""VideoList and AudioList, and the times by which their rows choose parts of files."""

import json
import pickle

import numpy as np
import pytest
from numpy.testing import assert_equal

import feedline as fl
from contents import columns, resumes_on
from media_files import RATE, first_levels, first_samples, sound, video, write_files

NAN = float("nan")


@pytest.fixture
def listed(tmp_path):
    """`listed(text)` is the path of a list, beside some files."""
    write_files(
        tmp_path, {"a.mp4": video(1), "b c.mp4": video(2), "-b1.wav": sound(1), "b2.wav": sound(2)}
    )
    return lambda text: write_files(tmp_path, {"list": text}) / "list"


def times_of(source, kind="video"):
    return [(source[n][f"{kind}_start"], source[n][f"{kind}_end"]) for n in range(len(source))]


def test_paths_and_labels(listed):
    source = fl.VideoList(listed("a.mp4 3\nb c.mp4 4\n"))
    assert source[1] == {"video": video(2), "label": 4}
    assert first_levels(source) == [20, 40]
    assert repr(source).startswith("VideoList(")


@pytest.mark.parametrize(
    "text",
    [
        "path,start,end,label\na.mp4,0.5,1,run\nb c.mp4,1.2,,walk",
        "Video Start;Video End;Video;Action\n0,5;1;a.mp4;run\n1,2;NA;b c.mp4;walk",
        'video_path,start,end,class\na.mp4,0:00.5,"00:00:01,000",run\nb c.mp4,00:00:01.20,-1,walk',
        "file\toffset\tduration\tkind\na.mp4\t0.5\t0.5\trun\nb c.mp4\t1.2\t\twalk",
        '{"video": "a.mp4", "start": 0.5, "end": 1, "label": "run"}\n'
        '{"video": "b c.mp4", "start": 1.2, "end": null, "label": "walk"}',
    ],
)
def test_times_as_lists_write_them(listed, text):
    source = fl.VideoList(listed(text))
    assert_equal(times_of(source), [(0.5, 1), (1.2, NAN)])
    assert (source.classes, first_levels(source)) == (["run", "walk"], [25, 52])
    assert columns(source, [fl.Clip(9, start=0)])["video_valid"].sum(1).tolist() == [5, 8]


def test_times_of_other_names_must_be_asked_for(listed):
    path = listed("label,youtube_id,time_start,time_end,split\nrun,a,1,2,train\n")
    with pytest.raises(fl.ConfigError, match=r'"time_start" chooses a part .* whole_files=True'):
        fl.VideoList(path, suffix=".mp4")
    whole = fl.VideoList(path, suffix=".mp4", whole_files=True)
    part = fl.VideoList(path, suffix=".mp4", start="time_start", end=3)
    assert list(whole[0]) == ["video", "label"]
    assert [first_levels(pickle.loads(pickle.dumps(each))) for each in (whole, part)] == [
        [20],
        [30],
    ]


def test_audio_sets_segments(listed):
    path = listed(
        "# Segments csv created Sun Mar  5 10:54:31 2017\n"
        "# num_ytids=2, num_segs=2, num_unique_labels=2, num_positive_labels=3\n"
        "# YTID, start_seconds, end_seconds, positive_labels\n"
        '-b1, 30.000, 40.000, "/m/09x0r,/t/dd00088"\n'
        'b2, 50.000, 60.000, "/m/09x0r"\n'
    )
    with pytest.raises(fl.ConfigError, match="start_seconds"):
        fl.AudioList(path, suffix=".wav")
    source = fl.AudioList(path, suffix=".wav", whole_files=True, multi_label=True)
    assert (first_samples(source), columns(source)["label"].tolist()) == (
        [1000, 2000],
        [[1, 1], [1, 0]],
    )


def test_nemos_manifest(listed):
    rows = [
        {"audio_filepath": "-b1.wav", "duration": 1.0, "text": "yes", "lang": "en"},
        {"audio_filepath": "b2.wav", "duration": 0.2, "text": "no", "lang": "en"},
    ]
    source = fl.AudioList(listed("\n".join(map(json.dumps, rows))))
    assert source[1] == {"audio": sound(2), "caption": "no"}
    rows[1]["offset"] = 0.1
    source = fl.AudioList(listed("\n".join(map(json.dumps, rows))))
    assert_equal(times_of(source, "audio"), [(NAN, 1), (0.1, 0.3)])
    assert first_samples(source) == [1000, 2001]
    assert columns(source)["audio_count"].tolist() == [RATE, RATE // 5]
    with pytest.raises(
        fl.ConfigError, match='line 100 has "offset", and the first lines have none'
    ):
        fl.AudioList(listed("\n".join(map(json.dumps, rows[:1] * 99 + rows[1:]))))


def test_common_voices_table(listed):
    text = "client_id\tpath\tsentence\tup_votes\tgender\n9f\tb2.wav\tIt is so.\t2\t\n"
    assert fl.AudioList(listed(text))[0] == {"audio": sound(2), "caption": "It is so."}


def test_a_list_of_both_media_and_a_data_frame(listed, tmp_path):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(
        {"video": ["a.mp4"], "audio": ["b2.wav"], "audio_start": [np.float32(0.5)]}
    )
    assert first_samples(fl.AudioList(frame, tmp_path)) == [2005]
    assert first_levels(fl.VideoList(frame, tmp_path, whole_files=True)) == [20]


def test_a_state_is_refused_for_other_times(listed):
    first, same, other = (
        fl.AudioList(listed(f"path,start,end\nb2.wav,{times}"))
        for times in ("0.5,1", "0:00.50,1.0", "0.4,1")
    )
    assert resumes_on(first, same)
    assert not resumes_on(first, other)


def test_a_part_that_is_empty_is_a_bad_sample(listed):
    source = fl.VideoList(listed("path,start,end\na.mp4,0,1\na.mp4,1,1\na.mp4,30,40"))
    assert [error.index for error in fl.check(source).errors] == [1, 2]


@pytest.mark.parametrize(
    ("make", "text", "options", "message"),
    [
        (fl.VideoList, "path,start,end\na.mp4,soon,1", {}, 'line 2 has "soon" for its start'),
        (fl.VideoList, "path,start,end\na.mp4,#REF!,1", {}, 'has "#REF!" for its start'),
        (fl.VideoList, "path,From,To,label\na.mp4,0,1,run", {}, '"From" chooses a part'),
        (fl.VideoList, "path,start,end\na.mp4,-1,1", {}, 'has "-1" for its start'),
        (fl.VideoList, "path,start,end\na.mp4,0,1:75", {}, 'has "1:75" for its end'),
        (fl.VideoList, "path,start,end\na.mp4,0,0:00:01:12", {}, "for its end"),
        (fl.VideoList, 'path,start,end\na.mp4,0,"1,500"', {}, "for its end"),
        (fl.VideoList, "path,start_frame\na.mp4,3", {"start": 1}, "must be in seconds"),
        (
            fl.AudioList,
            "ID,duration,wav,start,stop\nx,1,b2.wav,0,8000",
            {},
            '"start" chooses a part',
        ),
        (
            fl.AudioList,
            "path,onset,offset,duration\nb2.wav,0.1,0.5,1",
            {},
            '"onset" chooses a part',
        ),
        (fl.VideoList, "a.mp4,1,2", {"end": 1, "duration": 2}, "either end or duration"),
        (fl.VideoList, "a.mp4,1", {"start": 1, "whole_files": True}, "cannot go with start"),
        (fl.VideoList, "x,1", {}, r'a video\'s extension.* suffix="\.mp4"'),
        (fl.VideoList, "b2.wav,1", {}, "AudioList reads those"),
        (fl.ImageList, "path,start,end\na.mp4,1,2", {}, "VideoList reads those"),
        (fl.ImageList, '{"path": "b2.wav"}', {}, "AudioList reads those"),
        (fl.ImageList, "a.jpg,1", {"start": 1}, "an image has no start"),
    ],
)
def test_refusals(listed, make, text, options, message):
    with pytest.raises(fl.ConfigError, match=message):
        make(listed(text), **options)
