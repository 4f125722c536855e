"""scripts/wheel runs these tests. They install its wheel, and use it only in other processes."""

import contextlib
import functools
import http.server
import os
import re
import ssl
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from servers.nginx import make_certificate
from servers.process import HOST

HANG_SECONDS = 300
TIFF_COMPRESSIONS = ("raw", "packbits", "tiff_lzw", "tiff_adobe_deflate", "jpeg", "lzma", "zstd")


@pytest.fixture(scope="session")
def wheel():
    return Path(os.environ["FEEDLINE_WHEEL"])


@pytest.fixture(scope="session")
def interpreter():
    return os.environ["FEEDLINE_WHEEL_PYTHON"]


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """`run(*command, **variables)` gives a program's output. It inherits no variable but PATH."""
    home = tmp_path_factory.mktemp("home")

    def run(*command, **variables):
        done = subprocess.run(
            command,
            env={"PATH": os.environ["PATH"], "HOME": home, **variables},
            cwd=home,
            capture_output=True,
            text=True,
            timeout=HANG_SECONDS,
            check=False,
        )
        if done.returncode != 0:
            raise ChildProcessError(f"status {done.returncode}\n{done.stdout}{done.stderr}")
        return done.stdout

    return run


@pytest.fixture(scope="session")
def venv(tmp_path_factory, interpreter, wheel):
    """A new virtual environment, with the wheel and what it asks for."""
    folder = tmp_path_factory.mktemp("venv")
    subprocess.run([interpreter, "-m", "venv", "--without-pip", folder], check=True)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python", "--quiet"]
    subprocess.run([*pip, "install", "--no-compile", wheel], check=True)
    return folder


@pytest.fixture(scope="session")
def package(venv):
    return next(venv.glob("lib/python*/site-packages/feedline"))


@pytest.fixture(scope="session")
def host_libraries():
    """Matches all that the wheel may ask of its host: glibc, GCC's runtimes and zlib."""
    return re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|z))\.so")


@pytest.fixture(scope="session")
def run_bare(tmp_path_factory, run, venv, host_libraries):
    """As `run`, with the system's other libraries out of reach, save those that Python needs.

    An empty file of each one's name comes first on the search path, and stops the dynamic loader.
    """
    decoys = tmp_path_factory.mktemp("decoys")
    installed = re.findall(r"^\t(\S+)", run("/sbin/ldconfig", "--print-cache"), re.MULTILINE)
    needed_by_python = run("ldd", venv / "bin/python").split()
    for name in set(installed).difference(needed_by_python):
        if not host_libraries.match(name) and not name.startswith("libffi."):  # For ctypes.
            (decoys / name).touch()
    return functools.partial(run, LD_LIBRARY_PATH=decoys)


@pytest.fixture(scope="session")
def images(tmp_path_factory):
    """Holds `formats`, a file of each, and `twins`, PNGs of what Pillow reads in those."""
    root = tmp_path_factory.mktemp("images")
    forms = {f"image.{suffix}": {} for suffix in ("jpg", "png", "webp", "bmp", "gif", "ppm")}
    forms |= {f"{name}.tif": {"compression": name} for name in TIFF_COMPRESSIONS}
    (root / "formats").mkdir()
    (root / "twins").mkdir()
    for seed, (name, options) in enumerate(forms.items()):
        noise = np.random.default_rng(seed).integers(256, size=(12, 16, 3), dtype=np.uint8)
        Image.fromarray(noise).resize((160, 120)).save(root / "formats" / name, **options)
        with Image.open(root / "formats" / name) as written:
            written.convert("RGB").save(root / "twins" / f"{name}.png")
    rows = [f"formats/{name},0\n" for name in sorted(forms)]
    (root / "list.csv").write_text("".join(["path,label\n", *rows]))
    return root


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls"), HOST)


class Handler(http.server.SimpleHTTPRequestHandler):
    """Serves files, and refuses all else in S3's words."""

    error_message_format = "<Error><Code>NoSuchBucket</Code></Error>"


@contextlib.contextmanager
def serving(root, context=None):
    handler = functools.partial(Handler, directory=root)
    with http.server.ThreadingHTTPServer((HOST, 0), handler) as server:
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"{'https' if context else 'http'}://{HOST}:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="session")
def http_url(images):
    with serving(images) as url:
        yield url


@pytest.fixture(scope="session")
def https_url(images, certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, certificate.with_name("key.pem"))
    with serving(images, context) as url:
        yield url
