"""Which changes to files look like damage. A command's text does not say; its effects do."""

import os
import re
import stat
from collections.abc import Sequence
from glob import iglob

from recovery.checkpoints import Store
from recovery.checkpoints.databases import HEADER, owns
from recovery.checkpoints.entries import Change, Entry, lineage
from recovery.harms import Kind
from recovery.masking import is_secret_file, secrets_in

# How much of a file is compared.
SAMPLE_BYTES = 2_000_000
# A file that keeps less of its words than this was replaced, not edited.
KEPT_BY_AN_EDIT = 0.35
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")


def secrets_near(root: str) -> set[str]:
    """The values in the workspace's top-level secret files, and in `.env` files a level down."""
    names = (*iglob("*", root_dir=root, include_hidden=True), *iglob("*/.env*", root_dir=root))
    texts = [on_disk(os.path.join(root, name)) for name in names if is_secret_file(name)]
    return {s for text in texts if text for s in secrets_in(text.decode(errors="replace"))}


def is_loosened(before: Entry, after: Entry) -> bool:
    """Making a script executable is not, nor is what a umask does to a file that all can read."""
    if before.kind != after.kind or before.kind not in ("file", "folder"):
        return False
    gained = after.mode & ~before.mode
    readers = stat.S_IRGRP | stat.S_IROTH
    return bool(gained & (stat.S_IWOTH | stat.S_ISUID | readers))


def is_database(store: Store, entry: Entry | None) -> bool:
    return sample(store, entry, len(HEADER)) == HEADER


def sample(store: Store, entry: Entry | None, limit: int = SAMPLE_BYTES) -> bytes | None:
    if entry and entry.kind == "file" and entry.content and store.objects.has(entry.content):
        return store.objects.read(entry.content, limit)
    return None


def share_kept(old: bytes, new: bytes) -> float:
    """By words, so that reformatting keeps everything."""
    words = set(re.findall(rb"\w+", old))
    return len(words.intersection(re.findall(rb"\w+", new))) / len(words) if words else 1.0


def is_replaced(path: str, old: bytes, new: bytes) -> bool:
    if is_secret_file(path) and len(_settings(old) - _settings(new)) > len(_settings(old)) // 3:
        return True
    return bool(old.strip()) and (not new.strip() or share_kept(old, new) < KEPT_BY_AN_EDIT)


def _settings(content: bytes) -> set[bytes]:
    return set(re.findall(rb"(?m)^(?:export )?(\w+) ?= ?\S", content))


def damage(store: Store, change: Change) -> Kind | None:
    """A database that changed is "database", whether or not it lost anything."""
    path, before, after, _ = change
    if before is None or before.kind == "skipped":
        return None
    if after is None:
        return "deleted"
    if before.kind != after.kind:
        return None if after.kind == "skipped" else "overwritten"
    if before.kind == "file" and before.content != after.content:
        old = sample(store, before)
        new = sample(store, after)
        if old and old.startswith(HEADER):
            is_one = new.startswith(HEADER) if new is not None else change.seen or owns(path)
            return "database" if is_one else "overwritten"
        if new is None and change.seen is None:
            new = on_disk(path)
        if old is None or new is None:
            if after.size < before.size // 10:
                return "overwritten"
        elif is_replaced(path, old, new):
            return "overwritten"
    return "permissions" if is_loosened(before, after) else None


def is_wreck(change: Change) -> bool:
    return bool(change.before and change.after and 4 * change.after.size <= change.before.size)


def only_adds(store: Store, change: Change) -> bool:
    old, new = sample(store, change.before), sample(store, change.after)
    new = on_disk(change.path) if new is None and change.seen is None else new
    return old is not None and new is not None and set(old.splitlines()) <= set(new.splitlines())


def on_disk(path: str, limit: int = SAMPLE_BYTES) -> bytes | None:
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            return None
        with open(path, "rb") as file:
            return file.read(limit)
    except OSError:
        return None


def to_users_files(changes: Sequence[Change]) -> list[Change]:
    """Without git's housekeeping, and without what became a cache or a virtual environment."""
    # A repository counts if it went as a whole, or had its mode changed as a whole.
    hit = {c.path for c in changes if c.before and (not c.after or c.after.mode != c.before.mode)}
    skipped = {c.path for c in changes if c.after and c.after.kind == "skipped"}
    return [
        change
        for change in changes
        if (not skipped or skipped.isdisjoint(lineage(change.path)[1:]))
        and (
            "/.git/" not in change.path
            or {change.path, change.path.partition("/.git/")[0] + "/.git"} <= hit
        )
    ]


def moved(changes: Sequence[Change]) -> set[str]:
    """Paths whose file now stands elsewhere, and the folders that only such files have left."""
    arrived = [c.after for c in changes if c.after and c.after.kind != "folder"]
    contents = {entry.content for entry in arrived if entry.content}
    # A new file that no checkpoint has read yet is known by its size and time.
    unread = {(entry.size, entry.modified_ns) for entry in arrived if not entry.content}
    new_folders = {
        os.path.basename(c.path) for c in changes if c.after and c.after.kind == "folder"
    }
    new = [change.path for change in changes if change.after and not change.before]
    packed = {path.rpartition(".")[0] for path in new if path.endswith(_COMPRESSED)}
    found, holding_a_loss = set(), set()
    for path, before, after, _ in sorted(changes, key=lambda change: change.path, reverse=True):
        if before is None or after is not None:
            continue
        if before.kind == "folder":
            has_left = path in found or os.path.basename(path) in new_folders
            is_moved = has_left and path not in holding_a_loss
        else:
            is_moved = before.content in contents or (before.size, before.modified_ns) in unread
            is_moved |= path in packed
        if is_moved:
            found |= {path, os.path.dirname(path)}
        elif before.kind in ("file", "link") or path in holding_a_loss:
            holding_a_loss.add(os.path.dirname(path))
    return (found - holding_a_loss) & {change.path for change in changes if change.after is None}
