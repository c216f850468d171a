"""Each way of installing Batten, used from outside the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import ROOT

SYSTEM_LIBRARIES = re.compile(r"linux-vdso|ld-linux|lib(c|m|z|gcc_s|stdc\+\+)\.so")

# The wheel is the optimised build. The others only show that building works, so they are quick.
UNOPTIMISED = "None"


def run(*words, cwd=None, status=0, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        list(map(os.fspath, words)),
        cwd=cwd,
        env=environment | {name: os.fspath(value) for name, value in variables.items()},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout if status == 0 else done.stderr


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    if "BATTEN_DIST" in os.environ:
        return Path(os.environ["BATTEN_DIST"])
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, ROOT / "scripts" / "build_wheel.py", folder)
    return folder


@pytest.fixture(scope="module")
def wheel(dist):
    (path,) = dist.glob("batten-*-cp311-abi3-manylinux*.whl")
    return path


@pytest.fixture(scope="module")
def source(dist, tmp_path_factory):
    """The unpacked sdist."""
    folder = tmp_path_factory.mktemp("sdist")
    run("tar", "-xf", next(dist.glob("batten-*.tar.gz")), "-C", folder)
    return next(folder.iterdir())


def install_and_use(requirement, folder):
    """Runs the README's example and the CLI from a new environment, and returns that."""
    venv = folder / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        venv,
        "install",
        "--no-compile",
        requirement,
        SKBUILD_CMAKE_BUILD_TYPE=UNOPTIMISED,
    )
    (packages,) = venv.glob("lib/*/site-packages")
    assert {path.name.split("-")[0] for path in packages.glob("*.dist-info")} == {"batten", "numpy"}

    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    run(venv / "bin" / "python", "-c", example, cwd=folder)
    (log,) = folder.glob("*.parquet")
    assert pq.read_table(log)["step"].to_pylist() == list(range(10_000))
    shown = run(venv / "bin" / "batten", "tail", "-n1", "--columns=step", log)
    assert json.loads(shown) == {"step": 9999}
    return venv


def test_the_wheel_needs_only_numpy_and_the_c_runtime(wheel, tmp_path):
    (packages,) = install_and_use(wheel, tmp_path).glob("lib/*/site-packages")
    for binary in ("batten/_core.abi3.so", "batten.scripts/batten"):
        linked = run("ldd", packages / binary).splitlines()
        assert any("libzstd" in line for line in linked)
        assert [
            x for x in linked if str(packages) not in x and not SYSTEM_LIBRARIES.search(x)
        ] == []


def test_the_wheel_keeps_to_the_stable_abi(wheel):
    run(sys.executable, "-m", "abi3audit", "--strict", wheel)


def test_the_wheel_carries_the_licences_of_what_it_bundles(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    licences = " ".join(name for name in names if "/licenses/" in name)
    for library in ("brotli", "deflate", "lz4", "snappy", "ssl", "xxhash", "zip", "zstd"):
        assert f"lib{library}" in licences


def test_the_wheels_command_runs_from_outside_site_packages(wheel, tmp_path):
    venv, target = tmp_path / "venv", tmp_path / "target"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    pip = (sys.executable, "-m", "pip", "--python", venv)
    run(*pip, "install", "--no-deps", "--target", target, wheel)
    assert run(target / "bin" / "batten", "--version", PYTHONPATH=target).startswith("batten ")


def test_pip_installs_from_a_git_url(source, tmp_path):
    # A repository of its own holds the working tree, and does not need the checkout to be one.
    repository = shutil.copytree(source, tmp_path / "repository")
    (repository / "PKG-INFO").unlink()
    git = ("git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost")
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "--message", "Batten")
    install_and_use(f"git+{repository.as_uri()}", tmp_path)


def test_missing_libraries_stop_the_build_with_their_packages(source, tmp_path):
    nowhere = (f"-DCMAKE_FIND_ROOT_PATH={tmp_path}", "-DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY")
    said = run("cmake", "-S", source, "-B", tmp_path / "build", *nowhere, status=1)
    named = set(re.search(r"apt-get install (.*)", said)[1].split())
    assert {"libzstd-dev", "libbrotli-dev", "libzip-dev"} <= named
    assert named <= set(re.findall(r"[\w-]+", (ROOT / "scripts" / "setup").read_text()))


@pytest.fixture(scope="module")
def prefix(source, tmp_path_factory):
    """Built by clang, as the wheel is by gcc, and moved after `cmake --install`."""
    folder = tmp_path_factory.mktemp("cmake")
    build = folder / "build"
    run(
        "cmake",
        "-S",
        source,
        "-B",
        build,
        "-G",
        "Ninja",
        "-DBATTEN_WERROR=ON",
        f"-DCMAKE_BUILD_TYPE={UNOPTIMISED}",
        CC="clang",
    )
    run("cmake", "--build", build)
    run("cmake", "--install", build, "--prefix", folder / "first")
    shutil.rmtree(build)
    return (folder / "first").rename(folder / "prefix")


def check_examples(folder, **variables):
    run(folder / "training_log", folder / "run.parquet", "5", **variables)
    assert pq.read_table(folder / "run.parquet")["epoch"].to_pylist() == [0, 1, 2, 3, 4]
    pq.write_table(pa.table({"hits": [[1.5, 2.0], [], [4.0]]}), folder / "hits.parquet")
    totals = run(folder / "ragged_totals", folder / "hits.parquet", "hits", **variables)
    assert totals.splitlines() == ["2 3.5", "0 0", "1 4"]


def test_the_examples_build_against_the_cmake_package(source, prefix, tmp_path):
    run("cmake", "-S", source / "examples", "-B", tmp_path, "-G", "Ninja", CMAKE_PREFIX_PATH=prefix)
    run("cmake", "--build", tmp_path)
    check_examples(tmp_path)
    assert str(prefix) in run("ldd", tmp_path / "training_log")
    assert "libbatten" not in run("ldd", tmp_path / "ragged_totals")


@pytest.mark.parametrize("static", [False, True], ids=["shared", "static"])
def test_the_examples_build_with_pkg_config(source, prefix, tmp_path, static):
    (libraries,) = {path.parent for path in prefix.rglob("libbatten.*")}
    asked = ["--cflags", "--libs", "batten", *["--static"] * static]
    flags = run("pkg-config", *asked, PKG_CONFIG_PATH=libraries / "pkgconfig").split()
    flags = ["-l:libbatten.a" if static and flag == "-lbatten" else flag for flag in flags]
    for compiler, standard, name in (
        ("gcc", "c11", "training_log.c"),
        ("g++", "c++17", "ragged_totals.cpp"),
    ):
        example = source / "examples" / name
        strictly = (f"-std={standard}", "-Wall", "-Wextra", "-Wpedantic", "-Werror")
        run(compiler, *strictly, example, *flags, "-o", tmp_path / example.stem)
    check_examples(tmp_path, LD_LIBRARY_PATH="" if static else libraries)


def test_the_c_guide_links_from_a_private_prefix(source, prefix, tmp_path):
    (libraries,) = {path.parent for path in prefix.rglob("libbatten.*")}
    (tmp_path / "batten").mkdir()
    (tmp_path / "batten" / "lib").symlink_to(libraries)
    (tmp_path / "examples").symlink_to(source / "examples")
    guide = (ROOT / "docs" / "c.md").read_text()
    commands = re.search(r"```sh\n(export PKG_CONFIG_PATH.*?)```", guide, re.DOTALL)[1]
    run("bash", "-e", "-c", commands, cwd=tmp_path, HOME=tmp_path)
    assert run(tmp_path / "training_log", tmp_path / "run.parquet", "2").startswith("epoch 1:")


def test_cmake_installs_the_command_and_its_manual(prefix):
    assert run(prefix / "bin" / "batten", "--version").startswith("batten ")
    assert ".TH" in (prefix / "share" / "man" / "man1" / "batten.1").read_text()
