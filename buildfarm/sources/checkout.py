"""A git source as one tar file in the store, the same bytes on every machine."""

import io
import tarfile
from collections.abc import Iterator
from pathlib import Path

from buildfarm.engine.store import Store
from buildfarm.model.errors import FetchError
from buildfarm.model.spec import Source
from buildfarm.model.value import Blob
from buildfarm.sources.crates import CARGO_HOME, vendored_entries
from buildfarm.sources.git import LINK, PROGRAM, Entry, commit_entries
from buildfarm.sources.pin import GIT_URL

TOP_FOLDER = "source"
MODIFIED = 315532800  # 1980, since Ninja takes a time of 0 for a missing file


def checkout_key(source: Source) -> str:
    """Under it, the store remembers which file holds this commit."""
    return source.model_copy(update={"name": TOP_FOLDER, "role": "source"}).digest()


def fetch_commit(source: Source, store: Store) -> str:
    """Returns the tar file's digest."""
    key = checkout_key(source)
    with store.exclusive(key):
        known = store.load(Blob, key)
        if known and store.has_intact(known.sha256):
            return known.sha256
        with store.scratch() as scratch:
            with tarfile.open(
                scratch / "source.tar", "w", format=tarfile.GNU_FORMAT, encoding="utf-8"
            ) as archive:
                for entry in _entries(source, store, scratch):
                    _add(archive, entry)
            blob = store.adopt(scratch / "source.tar")
        store.save(key, blob)
        return blob.sha256


def _entries(source: Source, store: Store, scratch: Path) -> Iterator[Entry]:
    pin = GIT_URL.fullmatch(source.url)
    assert pin is not None
    lock = None
    for entry in commit_entries(pin["repository"], pin["commit"], scratch):
        if source.cargo_lock and entry.path.partition("/")[0] == CARGO_HOME:
            raise FetchError(
                f"{source.url} has a {CARGO_HOME} of its own, where its crates would go.",
                "Remove `cargo_lock` from its pin.",
            )
        if entry.path == source.cargo_lock:
            lock = entry.content
        yield entry
    if source.cargo_lock:
        if not isinstance(lock, bytes):
            raise FetchError(
                f"{source.url} has no {source.cargo_lock}.", "Correct `cargo_lock` in its pin."
            )
        yield from vendored_entries(lock, pin["repository"], store, scratch)


def _add(archive: tarfile.TarFile, entry: Entry) -> None:
    member, content = tarfile.TarInfo(f"{TOP_FOLDER}/{entry.path}"), entry.content
    member.mtime, member.mode = MODIFIED, 0o755 if entry.mode == PROGRAM else 0o644
    if isinstance(content, Path):
        member.size = content.stat().st_size
        with content.open("rb") as file:
            archive.addfile(member, file)
    elif entry.mode == LINK:
        member.type, member.linkname = tarfile.SYMTYPE, content.decode(errors="surrogateescape")
        archive.addfile(member)
    else:
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
