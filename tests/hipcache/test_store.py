"""The store and hipcache's own options. No compiler is needed."""

import io
import os
import select
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from buildfarm.hipcache.depfile import read_depfile, write_depfile
from buildfarm.hipcache.errors import Busy, HipcacheError
from buildfarm.hipcache.job import Job
from buildfarm.hipcache.settings import read_settings
from buildfarm.hipcache.snapshot import restore, save
from buildfarm.hipcache.store import Store, digest
from buildfarm.hipcache.targets import CLASSES, share_of
from buildfarm.model.gpus import TARGETS

WORKER = """
import pathlib, sys
from buildfarm.hipcache.store import Store, digest
store, key = Store(pathlib.Path(sys.argv[1]), 10**6), digest("key")
def compute():
    print("computing", flush=True)
    return sys.stdin.readline()
store.once("stage", key, lambda: None, compute)
"""


def start_worker(folder, **env):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", WORKER, folder], env=os.environ | env, **pipes)


def test_a_waiter_lends_its_slot_and_takes_over_from_a_killed_job(tmp_path):
    os.mkfifo(tmp_path / "slots")
    slots = os.open(tmp_path / "slots", os.O_RDWR)
    with start_worker(tmp_path) as first:
        assert first.stdout.readline() == "computing\n"
        with start_worker(tmp_path, MAKEFLAGS=f"--jobserver-auth=fifo:{tmp_path}/slots") as second:
            lent = select.select([slots], [], [], 60)[0]
            first.kill()
            assert lent
            assert second.stdout.readline() == "computing\n"
            assert not select.select([slots], [], [], 0)[0]
    os.close(slots)


def test_a_job_with_other_work_need_not_wait(tmp_path):
    store = Store(tmp_path, 10**6)
    with start_worker(tmp_path) as first:
        assert first.stdout.readline() == "computing\n"
        with pytest.raises(Busy):
            store.once("stage", digest("key"), lambda: None, pytest.fail, wait=False)
    assert store.once("stage", digest("key"), lambda: None, lambda: 7, wait=False) == 7


def test_the_least_recently_used_entries_go_first(tmp_path):
    store = Store(tmp_path, 3500)
    for age in range(3):
        store.put(digest(age), os.urandom(1000))
        os.utime(store.path(digest(age)), (1000 - age, 1000 - age))
    store.settle()
    assert store.get(digest(2))
    store.put(digest("new"), os.urandom(1000))
    store.settle()
    assert [store.path(digest(n)).exists() for n in (0, 1, 2, "new")] == [True, False, True, True]
    assert 3000 < store.counters()["bytes"] <= 3500


def tar_of(path, files):
    with tarfile.open(path, "w") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return path


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"hipcache-format": b"2"}, "newer hipcache"),
        ({"notes.txt": b"1"}, "not from `hipcache --save`"),
        ({"hipcache-format": b"1", "../outside": b""}, "not a cache entry"),
    ],
)
def test_other_archives_are_refused(tmp_path, files, message):
    with pytest.raises(HipcacheError, match=message):
        restore(tmp_path / "cache", tar_of(tmp_path / "saved.tar", files))
    assert [path.name for path in tmp_path.iterdir()] == ["saved.tar"]


def test_a_cut_archive_is_refused(tmp_path):
    Store(tmp_path / "cache", 10**6).put(digest(1), os.urandom(50_000))
    save(tmp_path / "cache", tmp_path / "saved.tar")
    os.truncate(tmp_path / "saved.tar", 20_000)
    with pytest.raises(HipcacheError, match="damaged"):
        restore(tmp_path / "other", tmp_path / "saved.tar")


@pytest.mark.parametrize(
    ("text", "size"), [("2G", 2**31), (" 1.5 mib ", 3 * 2**19), ("4096", 4096)]
)
def test_sizes(text, size):
    assert read_settings({"HIPCACHE_MAX_SIZE": text}).max_size == size


@pytest.mark.parametrize("name", ["HIPCACHE_MAX_SIZE", "HIPCACHE_CHECK"])
def test_a_bad_setting_is_named(name):
    with pytest.raises(HipcacheError, match=f"{name} is 'lots'"):
        read_settings({name: "lots"})


@given(st.lists(st.text("ab/. #$é", min_size=1), min_size=1, unique=True))
def test_dependency_files_round_trip(names):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "unit.d")
        write_depfile(Job(["-dependency-file", str(path), "-MT", "x", "-sys-header-deps"]), names)
        assert read_depfile(path) == names


def test_classes_are_shared_only_on_admitted_compilers():
    assert share_of("gfx1201", "22.1.8", admit=False).stand_in.name == "gfx1200"
    assert share_of("gfx1201", "23.0.0git", admit=False) is None
    assert share_of("gfx1201", "23.0.0git", admit=True)
    assert share_of("gfx1101", "22.1.8", admit=True) is None


def test_classes_agree_with_the_table_of_gpus():
    for member in (member for members in CLASSES for member in members):
        assert member.elf_machine == TARGETS[member.name].elf_machine
