"""Whisper's features of a folder of speech, with SpecAugment:  python audio.py FOLDER [DEVICE]"""

import sys

import feedline as fl

OPS = [
    fl.Resample(16000),
    fl.AudioCrop(seconds=30, start=0),
    fl.LogMel.whisper(),
    fl.SpecAugment(),
]

if __name__ == "__main__":
    source = fl.AudioFolder(sys.argv[1])
    device = sys.argv[2] if len(sys.argv) > 2 else "auto"
    for batch in fl.Loader(source, OPS, batch_size=32, shuffle=True, device=device):
        print("audio:", *batch["audio"].shape)  # batch["audio_count"] tells sound from padding.
