"""What the wheel does on a host with none of our libraries, and beside others' copies of them."""

import json
import shutil
import struct
from pathlib import Path

import pytest

JOB = Path(__file__).with_name("job.py")
NEIGHBOURS = Path(__file__).with_name("neighbours.py")


@pytest.fixture(scope="module")
def run_job(run_bare, venv):
    def run_job(*paths, **variables):
        return json.loads(run_bare(venv / "bin/python", JOB, *paths, **variables))

    return run_job


@pytest.fixture(scope="module")
def expected(run_job, images):
    [checksums] = run_job(images / "twins")["checksums"]
    assert len(set(checksums)) == 2 * len(list((images / "twins").iterdir()))
    return checksums


def test_the_system_libraries_are_out_of_reach(run_bare, venv):
    with pytest.raises(ChildProcessError, match="file too short"):
        run_bare(venv / "bin/python", "-c", "import ctypes; ctypes.CDLL('libtbb.so.12')")


def test_every_format_loads_from_disk_and_servers_by_its_own_libraries(
    run_job, images, http_url, https_url, certificate, expected, package, host_libraries
):
    paths = [images / "formats", f"{http_url}/list.csv", f"{https_url}/list.csv"]
    report = run_job(*paths, SSL_CERT_FILE=certificate)
    assert report["checksums"] == [expected] * len(paths)

    loaded = [Path(file) for file in report["loaded"]]
    assert set(package.with_name("feedline.libs").iterdir()) <= set(loaded)
    for file in loaded:
        is_pythons = ".cpython-" in file.name or file.is_relative_to(package.parent)
        assert is_pythons or host_libraries.match(file.name), file


def test_a_tiff_that_needs_the_gpl_library_is_refused_by_name(run_job, images, tmp_path):
    def compression_tag(number):
        return struct.pack("<HHIH", 259, 3, 1, number)

    plain = (images / "formats/raw.tif").read_bytes()
    (tmp_path / "jbig.tif").write_bytes(plain.replace(compression_tag(1), compression_tag(34661)))
    with pytest.raises(ChildProcessError, match="a TIFF with ISO JBIG compression"):
        run_job(tmp_path)


def test_video_takes_the_hosts_ffmpeg(run, run_bare, venv, tmp_path):
    if not shutil.which("ffmpeg"):
        pytest.skip("it needs the program ffmpeg")
    run("ffmpeg", "-nostdin", "-f", "lavfi", "-i", "testsrc2=s=32x16:d=1", tmp_path / "a.mp4")
    code = (
        "import sys, feedline as fl; source = fl.VideoFolder(sys.argv[1]);"
        "print(fl.Loader(source, [fl.Clip(4)], batch_size=1).peek()['video'].shape)"
    )
    assert run(venv / "bin/python", "-c", code, tmp_path) == "(1, 4, 3, 16, 32)\n"
    with pytest.raises(ChildProcessError, match="Install FFmpeg"):
        run_bare(venv / "bin/python", "-c", code, tmp_path)


@pytest.mark.parametrize(("program", "suffix"), [("avifenc", "avif"), ("cjxl", "jxl")])
def test_newer_formats_take_the_hosts_libraries(
    run, run_bare, venv, images, tmp_path, program, suffix
):
    if not shutil.which(program):
        pytest.skip(f"it needs the program {program}")
    run(program, images / "formats/image.png", tmp_path / f"a.{suffix}")
    code = (
        "import sys, feedline as fl; source = fl.ImageFolder(sys.argv[1]);"
        "print(fl.Loader(source, batch_size=1).peek()['image'].shape)"
    )
    assert run(venv / "bin/python", "-c", code, tmp_path) == "(1, 3, 120, 160)\n"
    with pytest.raises(ChildProcessError, match=f"apt-get install lib{suffix}-dev"):
        run_bare(venv / "bin/python", "-c", code, tmp_path)


def test_it_reads_the_xml_of_s3(run_job, http_url):
    with pytest.raises(ChildProcessError, match="HTTP 404 NoSuchBucket"):
        run_job("s3://bucket/images", AWS_ENDPOINT_URL=http_url, AWS_NO_SIGN_REQUEST="1")


def test_an_unknown_authority_is_refused(run_job, https_url):
    with pytest.raises(ChildProcessError, match="certificate is not trusted"):
        run_job(f"{https_url}/list.csv")


@pytest.mark.parametrize(
    "bundle",
    ["/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "/etc/ssl/ca-bundle.pem"],
    ids=["Red Hat", "SUSE"],
)
def test_it_finds_the_authorities_of_other_distributions(
    run, venv, https_url, certificate, expected, bundle
):
    private_mounts = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    hide = "mount -t tmpfs none /usr/lib/ssl; mount -t tmpfs none /etc"
    try:
        run(*private_mounts, hide)
    except ChildProcessError as error:
        pytest.skip(f"it needs a mount namespace: {error}")
    script = f'{hide}; install -D "$0" {bundle}; exec "$@"'
    job = [venv / "bin/python", JOB, f"{https_url}/list.csv"]
    assert json.loads(run(*private_mounts, script, certificate, *job))["checksums"] == [expected]


# Between them, Feedline comes both before and after each of the others.
@pytest.mark.parametrize(
    "order",
    ["feedline pillow opencv torch torchvision", "torch torchvision opencv pillow feedline"],
)
def test_it_works_beside_other_libraries(
    run, interpreter, package, images, expected, tmp_path, order
):
    find = (
        "import importlib.util as u, sys; print(*(n for n in sys.argv[1:] if not u.find_spec(n)))"
    )
    if missing := run(interpreter, "-c", find, "PIL", "cv2", "torch", "torchvision").strip():
        pytest.skip(f"{interpreter} lacks {missing}")
    (tmp_path / "feedline").symlink_to(package)
    output = run(interpreter, NEIGHBOURS, images / "formats", *order.split(), PYTHONPATH=tmp_path)
    assert json.loads(output) == expected
