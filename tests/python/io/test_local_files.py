"""Permissions, leases and missing locks on the operating system's files."""

import errno
import os
import struct
import subprocess
import sys
import tempfile
import textwrap

import batten
import pytest
from support.layouts import FILES, part_files, place

ACL, DEFAULT_ACL = "system.posix_acl_access", "system.posix_acl_default"
NOBODY = 0xFFFFFFFF
# The owner and user 4242 may read and write, and the group may do nothing.
ENTRIES = [(1, 6, NOBODY), (2, 6, 4242), (4, 0, NOBODY), (16, 6, NOBODY), (32, 0, NOBODY)]
ONE_GUEST = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in ENTRIES)

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")


def append(path, record):
    with batten.writer(path) as log:
        log.append(record)


def truncate(path):
    with batten.writer(path) as log:
        log.truncate(1)


def convert_onto(path):
    batten.write(f"{path}.source.arrow", {"n": [7]})
    batten.convert(f"{path}.source.arrow", path, overwrite=True)


REWRITES = {
    "write": lambda path: batten.write(path, {"n": [7]}),
    "widen": lambda path: append(path, {"n": 0.5, "late": "text"}),
    "truncate": truncate,
    "compact": batten.compact,
    "convert": convert_onto,
}


def set_attribute(path, name, value):
    try:
        os.setxattr(path, name, value)
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        pytest.skip(f"this filesystem has no {name}")


def access_to(path):
    found = os.stat(path)
    return found.st_mode, {name: os.getxattr(path, name) for name in os.listxattr(path)}


@pytest.mark.parametrize("layout", FILES)
@pytest.mark.parametrize("rewrite", REWRITES)
def test_a_rewrite_keeps_the_acl_and_other_attributes(tmp_path, layout, rewrite):
    path = place(tmp_path, layout)
    for n in range(2):
        append(path, {"n": n})
    set_attribute(path, ACL, ONE_GUEST)
    set_attribute(path, "user.origin", b"camera\0 7")
    set_attribute(path, "user.empty", b"")
    before = access_to(path)
    REWRITES[rewrite](path)
    assert access_to(path) == before


def test_a_rewrite_does_not_take_on_the_folders_default_acl(tmp_path):
    path = place(tmp_path, "run.parquet")
    convert_onto(path)
    os.chmod(path, 0o640)
    set_attribute(tmp_path, DEFAULT_ACL, ONE_GUEST)
    before = access_to(path)
    convert_onto(path)
    assert access_to(path) == before


def as_another_user(action):
    if (child := os.fork()) == 0:
        status = 1
        try:
            os.setgroups([])
            os.setgid(4242)
            os.setuid(4242)
            action()
            status = 0
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0


@pytest.fixture
def public_folder():
    """pytest's own folders are closed to other users, and so may Python's modules be."""
    with tempfile.TemporaryDirectory() as folder:
        append(f"{folder}/imports.parquet", {"n": 0})
        batten.write(f"{folder}/imports.parquet", {"n": [0]})
        yield folder


@needs_root
def test_a_rewrite_gives_the_old_groups_rights_to_no_other(public_folder):
    path = place(public_folder, "run.parquet")
    batten.write(path, {"n": [1]})
    os.chmod(public_folder, 0o777)
    os.chown(path, 4242, 4343)
    os.chmod(path, 0o664)
    as_another_user(lambda: batten.write(path, {"n": [2]}))
    assert (os.stat(path).st_gid, os.stat(path).st_mode & 0o777) == (4242, 0o644)


@needs_root
@pytest.mark.parametrize("layout", [*FILES, "run/"])
def test_a_folder_that_cannot_be_read_can_be_written_to(public_folder, layout):
    path = place(public_folder, layout)
    os.chmod(public_folder, 0o333)
    as_another_user(lambda: (batten.write(path, {"n": [1]}, sync=True), append(path, {"n": 2})))
    assert list(batten.open(path)["n"]) == [1, 2]


LEASE_HOLDER = """
import fcntl, os, signal, sys
file = os.open(sys.argv[1], os.O_RDONLY)
signal.signal(signal.SIGIO, lambda *_: fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_UNLCK))
fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
print("held", flush=True)
sys.stdin.read()
"""


@pytest.mark.parametrize(
    ("use", "expected"),
    [(batten.open, [1]), (lambda path: append(path, {"n": 2}), [1, 2]), (REWRITES["write"], [7])],
)
def test_a_lease_is_waited_for(tmp_path, use, expected):
    path = place(tmp_path, "run.parquet")
    batten.write(path, {"n": [1]})
    command = [sys.executable, "-S", "-c", LEASE_HOLDER, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this filesystem has no leases")
        use(path)
    assert list(batten.open(path)["n"]) == expected


@pytest.fixture(scope="module")
def without_locks(tmp_path_factory):
    """Runs code in a process whose flock() fails, as on Lustre without `-o flock`."""
    shim = tmp_path_factory.mktemp("shim") / "shim.so"
    source = b"#include <errno.h>\nint flock(int file, int how) { errno = ENOSYS; return -1; }"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", shim], input=source, check=True)

    def run(folder, code):
        command = [sys.executable, "-c", "import batten\n" + textwrap.dedent(code)]
        environment = os.environ | {"LD_PRELOAD": str(shim)}
        done = subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    return run


def test_whole_files_need_no_locks(tmp_path, without_locks):
    (tmp_path / "_run.parquet.batten.tmp").write_text("perhaps another writer's")
    code = f"""
        for name in {[*FILES, "run/"]}:
            batten.write(name, {{"n": [1]}})
            batten.write(name, {{"n": [2, 3]}})
        batten.convert("run.arrow", "run.parquet", overwrite=True)
        batten.write("tree", {{"n": [2, 3], "k": ["a", "b"]}}, partition_by="k")
    """
    without_locks(tmp_path, code)
    for name in [*FILES, "run", "tree"]:
        assert list(batten.open(tmp_path / name)["n"]) == [2, 3]
    assert set(os.listdir(tmp_path)) == {*FILES, "run", "tree", "_run.parquet.batten.tmp"}


def test_appending_without_locks_is_refused_with_the_cause(tmp_path, without_locks):
    for name in [*FILES, "run/"]:
        batten.write(place(tmp_path, name), {"n": [1]})
    code = f"""
        for name in {[*FILES, "run/"]}:
            for use in (batten.writer, batten.compact):
                try:
                    use(name)
                except OSError as error:
                    print(error)
    """
    refusals = without_locks(tmp_path, code)
    assert ["without locks" in refusal for refusal in refusals] == [True] * 8


def test_the_parts_that_replace_others_keep_their_acl(tmp_path):
    path = place(tmp_path, "run/")
    for n in range(3):
        append(path, {"n": n})
    for part in part_files(path):
        set_attribute(part, ACL, ONE_GUEST)
    before = access_to(part)
    batten.compact(path)
    assert [access_to(part) for part in part_files(path)] == [before]
