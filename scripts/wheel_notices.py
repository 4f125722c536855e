"""Writes THIRD-PARTY-NOTICES into an unpacked wheel, and refuses a library that is not listed here.

The texts are those that came with the very packages that were built in.
"""

import argparse
import re
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

PREFACE = """\
This wheel holds code of the projects below, each under the licence named in its heading. The text
of the Apache License, Version 2.0, is in LICENSE. A notice that covers a whole source package may
also name licences of its tools, tests and packaging, none of which is in this wheel.
"""


@dataclass(frozen=True)
class Component:
    name: str
    licence: str
    header: str  # Leads to its Debian package.
    libraries: tuple[str, ...] = ()  # None, if it is compiled into the module.


# No licence here may ask more of a user than to keep a notice.
COMPONENTS = (
    Component("Boost", "BSL-1.0", "boost/version.hpp"),
    Component("curl", "curl", "curl/curl.h", ("libcurl",)),
    Component("Expat", "MIT", "expat.h"),
    Component("giflib", "MIT", "gif_lib.h", ("libgif",)),
    Component("Highway", "Apache-2.0", "hwy/highway.h", ("libhwy",)),
    Component("ISA-L", "BSD-3-Clause", "isa-l.h", ("libisal",)),
    Component("JSON for Modern C++", "MIT", "nlohmann/json.hpp"),
    Component("LERC", "Apache-2.0", "Lerc_c_api.h", ("libLerc",)),
    Component("libdeflate", "MIT", "libdeflate.h", ("libdeflate",)),
    Component("libjpeg-turbo", "IJG, BSD-3-Clause and Zlib", "jpeglib.h", ("libjpeg",)),
    Component("liblzma", "public domain or 0BSD", "lzma.h", ("liblzma",)),
    Component("libpng", "libpng-2.0", "png.h", ("libpng16",)),
    Component("libtiff", "libtiff", "tiffio.h", ("libtiff",)),
    Component(
        "libwebp", "BSD-3-Clause", "webp/decode.h", ("libwebp", "libwebpdemux", "libsharpyuv")
    ),
    Component("LibYAML", "MIT", "yaml.h", ("libyaml",)),
    Component("oneTBB", "Apache-2.0", "oneapi/tbb.h", ("libtbb",)),
    Component("OpenSSL", "Apache-2.0", "openssl/ssl.h", ("libssl", "libcrypto")),
    Component("simdjson", "Apache-2.0", "simdjson.h", ("libsimdjson",)),
    Component("Snappy", "BSD-3-Clause", "snappy-c.h", ("libsnappy",)),
    Component("xxHash", "BSD-2-Clause", "xxhash.h"),
    Component("Zstandard", "BSD-3-Clause", "zstd.h", ("libzstd",)),
)

Notice = tuple[str, str]  # A heading and a text.


def bundled_libraries(wheel: Path) -> set[str]:
    """Their names, without the versions and the hashes that auditwheel adds."""
    return {re.split(r"[-.]", file.name)[0] for file in (wheel / "feedline.libs").iterdir()}


def query_dpkg(*arguments: str) -> str:
    return subprocess.check_output(["dpkg-query", *arguments], text=True)


def first_file(folder: Path, *patterns: str) -> Path:
    for pattern in patterns:
        for file in sorted(folder.glob(pattern)):
            return file
    sys.exit(f"A notice cannot be written: {folder} has no {' or '.join(patterns)}")


def excerpt(file: Path, pattern: str) -> str:
    found = re.search(pattern, file.read_text(), re.DOTALL)
    if not found:
        sys.exit(f"A notice cannot be written: {file} no longer has its licence where it was")
    return found[0]


def opening_comment(header: Path) -> str:
    return excerpt(header, r"\A\s*/\*.*?\*/")


def debian_notice(component: Component, rebuilt: dict[str, str]) -> Notice:
    multiarch = sysconfig.get_config_var("MULTIARCH")
    header = first_file(Path("/usr/include"), component.header, f"{multiarch}/{component.header}")
    package = query_dpkg("--search", str(header)).partition(":")[0]
    source, release = query_dpkg("-W", "-f=${source:Package} ${source:Version}\n", package).split()[
        :2
    ]
    file = first_file(Path("/usr/share/doc", package), "copyright")
    if component.name == "Boost":  # The whole file names each header's authors, in 2 MB.
        text = excerpt(file, r"Boost Software License - Version 1\.0.*?IN\s+THE\s+SOFTWARE\.")
    else:
        text = file.read_text()
    return f"{component.name} {rebuilt.get(source, release)} ({component.licence})", text


def cached_path(build: Path, variable: str) -> Path:
    line = excerpt(build / "CMakeCache.txt", rf"\n{variable}:[^\n]+")
    return Path(line.partition("=")[2])


def nanobind_notices(build: Path) -> Iterator[Notice]:
    package = cached_path(build, "nanobind_DIR").parent
    licence = first_file(package.parent, "nanobind-*.dist-info/**/LICENSE")
    yield "nanobind (BSD-3-Clause)", licence.read_text()
    yield "robin-map (MIT)", opening_comment(first_file(package, "ext/**/robin_map.h"))


def cuda_notices(build: Path) -> Iterator[Notice]:
    toolkit = cached_path(build, "CMAKE_CUDA_COMPILER").resolve().parent.parent
    # As NVIDIA's installer, its Python packages, Debian's and conda-forge's lay it out.
    licence = first_file(
        toolkit,
        "EULA.txt",
        "**/nvidia_cuda_runtime*/**/License.txt",
        "share/doc/nvidia-cuda-dev/copyright",
        "LICENSE",
    )
    yield "NVIDIA CUDA runtime (NVIDIA's licence agreement)", licence.read_text(errors="replace")
    header = first_file(toolkit, "**/include/nvtx3/nvToolsExt.h")
    yield "NVTX (as its text says)", opening_comment(header)


def gather(wheel: Path, build: Path, rebuilt: dict[str, str]) -> Iterator[Notice]:
    bundled = bundled_libraries(wheel)
    unlisted = bundled.difference(*(component.libraries for component in COMPONENTS))
    if unlisted:
        sys.exit(
            f"The wheel bundles {', '.join(sorted(unlisted))}, for which it has no notice. "
            f"If the licence allows it, add each to COMPONENTS in {__file__}."
        )
    for component in COMPONENTS:
        if not component.libraries or bundled.intersection(component.libraries):
            yield debian_notice(component, rebuilt)
    yield from nanobind_notices(build)
    # Only the static runtime has the names of its errors.
    if b"cudaErrorInsufficientDriver" in first_file(wheel, "feedline/_core.*.so").read_bytes():
        yield from cuda_notices(build)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path, help="the unpacked wheel")
    parser.add_argument("build", type=Path, help="the CMake build that it came from")
    parser.add_argument("rebuilt", type=Path, help="lines of a source package and its release")
    arguments = parser.parse_args()

    rebuilt = dict(line.split() for line in arguments.rebuilt.read_text().splitlines())
    rule = "=" * 100
    sections = [
        f"{rule}\n{heading}\n{rule}\n\n{text.strip()}\n"
        for heading, text in gather(arguments.wheel, arguments.build, rebuilt)
    ]
    folder = first_file(arguments.wheel, "*.dist-info/licenses")
    (folder / "THIRD-PARTY-NOTICES").write_text("\n".join([PREFACE, *sections]))


if __name__ == "__main__":
    main()
