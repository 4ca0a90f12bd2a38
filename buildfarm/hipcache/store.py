"""Files by key: written atomically, computed once, and evicted least recently used first."""

import fcntl
import hashlib
import json
import os
import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from .errors import Busy
from .jobserver import slot_lent

FORMAT = 1
_ABANDONED_AFTER = 3600  # seconds, for a partial file whose writer was killed

T = TypeVar("T")


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()


class Store:
    def __init__(self, folder: Path, max_size: int) -> None:
        self.root = folder / f"v{FORMAT}"
        self.entries = self.root / "entries"
        self.max_size = max_size
        self.events: Counter[str] = Counter()
        self._added = 0
        self.entries.mkdir(parents=True, exist_ok=True)
        # One byte of this file is locked per key. The kernel frees a killed job's locks.
        self._locks = os.open(self.root / "locks", os.O_RDWR | os.O_CREAT, 0o666)

    def path(self, key: str) -> Path:
        return self.entries / key[:2] / key

    def touch(self, key: str) -> bool:
        """Marks an entry as just used, and says whether it is there."""
        try:
            os.utime(self.path(key))
        except PermissionError:  # another user's entry in a shared cache
            pass
        except FileNotFoundError:
            return False
        return True

    def get(self, key: str) -> bytes | None:
        """A damaged entry fails zlib's checksum and counts as absent."""
        try:
            data = zlib.decompress(self.path(key).read_bytes())
        except (FileNotFoundError, zlib.error):
            return None
        self.touch(key)
        return data

    def put(self, key: str, data: bytes) -> None:
        self.put_raw(key, zlib.compress(data, 1))

    def get_json(self, key: str) -> Any:
        return json.loads(self.get(key) or "null")

    def put_json(self, key: str, value: object) -> None:
        self.put(key, json.dumps(value).encode())

    def put_raw(self, key: str, data: bytes) -> None:
        path = self.path(key)
        path.parent.mkdir(exist_ok=True)
        write_atomically(path, data)
        self._added += len(data)

    def once(
        self,
        stage: str,
        key: str,
        find: Callable[[], T | None],
        compute: Callable[[], T],
        *,
        wait: bool = True,
    ) -> T:
        """What `find` gives, or else `compute`, which only one job at a time runs for a key."""
        byte = 1 + int(key[:15], 16)
        while True:
            try:
                fcntl.lockf(self._locks, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, byte)
                break
            except (BlockingIOError, PermissionError):
                if (found := find()) is not None:
                    self.events[f"{stage} hit"] += 1
                    return found
                if not wait:
                    raise Busy from None
                self.events["wait"] += 1
                # The lock is let go again before the slot is taken back, which can be slow.
                with slot_lent(), self._locked(byte):
                    pass
        try:
            found = find()
            self.events[f"{stage} {'miss' if found is None else 'hit'}"] += 1
            return compute() if found is None else found
        finally:
            fcntl.lockf(self._locks, fcntl.LOCK_UN, 1, byte)

    def counters(self) -> Counter[str]:
        try:
            return Counter(json.loads((self.root / "counters.json").read_bytes()))
        except (FileNotFoundError, ValueError):
            return Counter()

    def settle(self, *, trim: bool = False, zero: bool = False) -> None:
        """Adds this run's events and bytes to the totals, and keeps the store within its size."""
        with self._locked(0):
            counters = self.counters()
            trim = trim or "bytes" not in counters
            size = counters["bytes"] + self._added
            counters = Counter() if zero else counters + self.events
            counters["bytes"] = self._trim() if trim or size > self.max_size else size
            write_atomically(self.root / "counters.json", json.dumps(counters).encode())
        self._added = 0

    def _trim(self) -> int:
        files = []
        for path in self.entries.glob("*/*"):
            with suppress(FileNotFoundError):
                status = path.stat()
                if not path.suffix:
                    files.append((status.st_mtime_ns, status.st_size, path))
                elif status.st_mtime < time.time() - _ABANDONED_AFTER:
                    path.unlink()
        size = sum(length for _, length, _ in files)
        # Going below the limit spares the next jobs a scan each.
        goal = self.max_size * 0.9 if size > self.max_size else size
        for _, length, path in sorted(files):
            if size <= goal:
                break
            path.unlink(missing_ok=True)
            size -= length
        return size

    @contextmanager
    def _locked(self, byte: int) -> Iterator[None]:
        fcntl.lockf(self._locks, fcntl.LOCK_EX, 1, byte)
        try:
            yield
        finally:
            fcntl.lockf(self._locks, fcntl.LOCK_UN, 1, byte)


def write_atomically(path: Path, data: bytes) -> None:
    # Process ids repeat between containers that share the store.
    partial = path.with_suffix(f".{os.urandom(8).hex()}")
    try:
        partial.write_bytes(data)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
