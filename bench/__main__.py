"""Runs one benchmark:  python -m bench SUBJECT [ARGUMENT...]

`python -m bench SUBJECT --help` gives a subject's arguments. Outside the repository's root, write
`python PATH/TO/bench` instead.
"""

import importlib
import sys
from pathlib import Path

FOLDER = Path(__file__).parent
# The module whose main() runs each subject.
SUBJECTS = {
    "compare": "compare.main",
    "chart": "compare.chart",
    "targets": "targets.main",
    "recipes": "recipes.main",
    "yolo": "recipes.yolo",
    "video": "media.video",
    "file-sources": "sources.files",
    "table-sources": "sources.tables",
    "array-sources": "sources.arrays",
    "python-source": "sources.python",
    "remote": "sources.remote",
    "audio": "media.audio",
    "scripts": "drop_in.scripts",
    "predictions": "drop_in.predictions",
    "drop-in": "drop_in.speed",
    "accuracy": "drop_in.accuracy",
    "adaptation": "adaptation.main",
    "gpu": "gpu.main",
    "warp": "pixels.warp",
    "downscale-error": "pixels.downscale_error",
    "soak": "soak.main",
}


def usage() -> str:
    """It reads each summary from its file, since a subject may need packages that are missing."""
    lines = [__doc__]
    for subject, module in SUBJECTS.items():
        text = (FOLDER / f"{module.replace('.', '/')}.py").read_text(encoding="utf-8")
        summary = text.partition("\n")[0].strip('"')
        lines.append(f"  {subject:<17}{summary}")
    return "\n".join(lines)


def main() -> int | str | None:
    subject = sys.argv[1] if len(sys.argv) > 1 else "--help"
    if subject in ("-h", "--help"):
        print(usage())
        return 0
    # A subject starts its probes, each in a fresh process, by their modules' names.
    if subject not in SUBJECTS and "." not in subject:
        return f"there is no subject {subject!r}.\n\n{usage()}"
    sys.path.insert(0, str(FOLDER))
    sys.argv[:2] = [f"python -m bench {subject}"]
    module = importlib.import_module(SUBJECTS.get(subject, subject))
    feedline_error = getattr(sys.modules.get("feedline"), "Error", ChildProcessError)
    try:
        status: int | None = module.main()
    except (ChildProcessError, FileNotFoundError, feedline_error) as error:
        return str(error)
    return status


if __name__ == "__main__":
    if status := main():
        sys.exit(status)
