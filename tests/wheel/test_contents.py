"""What the wheel holds."""

import os
import platform
import re
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def module(package):
    return next(package.glob("_core.*.so"))


@pytest.fixture(scope="module")
def bundled(package):
    return list(package.with_name("feedline.libs").iterdir())


@pytest.fixture(scope="module")
def dist_info(package):
    return next(package.parent.glob("feedline-*.dist-info"))


def test_it_is_small_and_tagged_for_many_systems(wheel):
    assert wheel.stat().st_size < 40_000_000
    assert "-manylinux_" in wheel.name


@pytest.mark.skipif(platform.libc_ver()[1] != "2.36", reason="the promise is of Debian 12's wheels")
def test_it_runs_on_red_hat_9(wheel):
    assert "-manylinux_2_34_" in wheel.name


def test_it_has_every_module_and_stub(package):
    def typed_files(folder):
        return {file.relative_to(folder) for file in folder.rglob("*.py*") if file.suffix != ".pyc"}

    assert typed_files(package) == typed_files(ROOT / "python_bindings/feedline")
    assert (package / "_core/__init__.pyi").is_file()
    assert (package / "py.typed").is_file()


def test_the_module_exports_only_its_init_function(run, module):
    assert run("nm", "--dynamic", "--defined-only", "--just-symbols", module) == "PyInit__core\n"


def test_it_needs_only_its_own_libraries_and_those_of_every_host(
    run, module, bundled, host_libraries
):
    needed = set(re.findall(r"NEEDED +(\S+)", run("objdump", "-p", module, *bundled)))
    assert {name for name in needed if not host_libraries.match(name)} == {
        file.name for file in bundled
    }


def test_there_is_one_version_number(run_bare, venv, wheel, dist_info):
    version = re.search(
        r"project\(feedline VERSION ([\d.]+)", (ROOT / "CMakeLists.txt").read_text()
    )[1]
    assert wheel.name.startswith(f"feedline-{version}-")
    assert f"\nVersion: {version}\n" in (dist_info / "METADATA").read_text()
    assert run_bare(venv / "bin/feedline", "--version") == f"feedline {version}\n"
    code = "import feedline; print(feedline.__version__)"
    assert run_bare(venv / "bin/python", "-c", code) == f"{version}\n"


def test_it_has_its_licence_and_its_notices(dist_info, module):
    folder = dist_info / "licenses"
    assert "Apache License" in (folder / "LICENSE").read_text()
    assert "Independent JPEG Group" in (folder / "NOTICE").read_text()
    notices = (folder / "THIRD-PARTY-NOTICES").read_text()
    for holder in ("Boost Software License", "Daniel Stenberg", "Wenzel Jakob", "Niels Lohmann"):
        assert holder in notices
    assert ("NVIDIA" in notices) == (b"cudaErrorNoDevice" in module.read_bytes())


def test_it_has_cuda_12_and_code_for_each_architecture(run, module, dist_info):
    cuobjdump = os.environ.get("FEEDLINE_WHEEL_CUOBJDUMP")
    if not cuobjdump:
        pytest.skip("this wheel was not built with CUDA 12")
    if not Path(cuobjdump).exists():
        pytest.skip("this CUDA toolkit has no cuobjdump")
    wanted = os.environ["CUDAARCHS"].split(";")

    def listed(kind):
        return set(re.findall(r"\.sm_(\d+)\.", run(cuobjdump, f"--list-{kind}", module)))

    assert listed("elf") == {name.removesuffix("-real") for name in wanted}
    assert listed("ptx") == {name for name in wanted if not name.endswith("-real")}
    # Only the static runtime of CUDA 12 has this entry point.
    assert b"cudaGetDeviceProperties_v2" in module.read_bytes()
    assert "CUDA Toolkit" in (dist_info / "licenses/THIRD-PARTY-NOTICES").read_text()


def test_a_library_without_a_notice_stops_the_build(run, tmp_path):
    (tmp_path / "feedline.libs").mkdir()
    (tmp_path / "feedline.libs/libjbig-0123abcd.so.0").touch()
    (tmp_path / "rebuilt").touch()
    script = ROOT / "scripts/wheel_notices.py"
    with pytest.raises(ChildProcessError, match="bundles libjbig, for which it has no notice"):
        run(sys.executable, script, tmp_path, tmp_path, tmp_path / "rebuilt")
