"""Finding what has changed since the last checkpoint, with one `lstat` for each file."""

import os
import stat
import time

from recovery.checkpoints import databases
from recovery.checkpoints.entries import Change, Entry, entry_of, is_within
from recovery.checkpoints.history import History, Listing, Standing

# Only what is never written by hand. `build` or `dist` may be, so they are copied.
REGENERABLE = frozenset(
    {
        *("node_modules", "bower_components", ".next", ".nuxt", ".turbo", ".parcel-cache"),
        *("__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".tox", ".nox"),
    }
)
_REGENERABLE_MARKS = {"pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"}
_NEVER = ("/proc", "/sys", "/dev")
_MODULUS = 2**62
# A stamp that nothing matches, so that the path is read again next time.
UNSURE = -1


def stamp_of(status: os.stat_result) -> int:
    """No write, chmod or replacement leaves both of these as they were."""
    return (status.st_ctime_ns + status.st_ino) % _MODULUS


class Scan:
    """`changes` holds whatever may have changed. Files' contents are yet to be filled in."""

    def __init__(self, history: History, store: str) -> None:
        self._history = history
        self._shunned = (store, *_NEVER)
        self._started_ns = time.time_ns()
        self.changes: dict[str, Change] = {}
        self.stamps: dict[str, int] = {}
        self.listings: dict[str, Listing] = {}
        self.open_databases: set[str] = set()
        self.not_covered: dict[str, str] = {}

    def cover(self, root: str, max_files: int, deadline: float) -> None:
        if any(is_within(root, shunned) for shunned in self._shunned):
            return
        if os.path.islink(root) or not os.path.isdir(root):
            sidecars = [root + end for end in databases.SIDECARS if os.path.isfile(root + end)]
            self._look_at(root, self._history.standing_at(root), sidecars)
            return
        known, waiting = self._history.listings(root), [os.fsencode(root)]
        for folder in waiting:  # Breadth first, so that a limit cuts off the deepest.
            if max_files < 0 or time.monotonic() > deadline:
                self.not_covered[root] = "too many files; only some were looked at"
                return
            listing = known.get(folder)
            if listing is None or listing[0] != _stamp_now(folder, listing[1]):
                listing = self._read(os.fsdecode(folder), is_root=folder is waiting[0])
            max_files -= listing[1].count(0) + 1
            if listing[2]:
                waiting += [folder.rstrip(b"/") + b"/" + name for name in listing[2].split(b"\0")]

    def doubt(self, path: str) -> None:
        self.stamps[path] = UNSURE
        if listing := self.listings.get(folder := os.path.dirname(path)):
            self.listings[folder] = listing._replace(stamp=UNSURE)

    def _read(self, folder: str, *, is_root: bool) -> Listing:
        was, nothing = self._history.standing_at(folder), Listing(UNSURE, b"", b"")
        try:
            status = os.lstat(folder)
            own = Entry("folder", stat.S_IMODE(status.st_mode))
            self._note(folder, was, own)
            with os.scandir(folder) as found:
                children = {child.name: child for child in found}
            # One that can be listed and not entered would seem to have lost every file.
            os.stat(folder + "/.")
        except (FileNotFoundError, NotADirectoryError):
            self._note(folder, was, None)
            return nothing
        except OSError as error:
            self.not_covered[folder] = error.strerror or "unreadable"
            return nothing
        if not is_root and _REGENERABLE_MARKS & children.keys():
            self._note(folder, was, Entry("skipped"))
            return nothing
        standing = self._history.standing_in(folder)
        files, folders = [], []
        for name, child in children.items():
            if not child.is_dir(follow_symlinks=False):
                files.append(name)
            elif name in REGENERABLE:
                self._note(child.path, standing.pop(child.path, None), Entry("skipped"))
            elif child.path not in self._shunned:
                standing.pop(child.path, None)
                folders.append(name)
        stamps = [self._stamp(status)]
        sidecars = {name for name in files if name.endswith(databases.SIDECARS)}
        owned = {s for s in sidecars if databases.owns(os.path.join(folder, s.rpartition("-")[0]))}
        for name in files:
            if name not in owned:
                path = children[name].path
                beside = [path + end for end in databases.SIDECARS if name + end in owned]
                stamps.append(self._look_at(path, standing.pop(path, None), beside))
        for path, gone in standing.items():
            self._note(path, gone, None)
        watched = [name for name in files if not (name in owned and name.endswith("-shm"))]
        if os.path.dirname(folder).endswith("/.git/objects"):
            # Git never changes an object in place, so the folder's own stamp tells all.
            watched, stamps = [], [UNSURE] if UNSURE in stamps else stamps[:1]
        total = UNSURE if UNSURE in stamps else sum(stamps) % _MODULUS
        names = (os.fsencode("\0".join(some)) for some in (watched, folders))
        self.listings[folder] = Listing(total, *names)
        return self.listings[folder]

    def _look_at(self, path: str, was: Standing | None, sidecars: list[str]) -> int:
        try:
            status = os.lstat(path)
            entry, stamps = entry_of(path, status), [self._stamp(status)]
            stamps += [self._stamp(os.lstat(s)) for s in sidecars if not s.endswith("-shm")]
        except OSError as error:
            if isinstance(error, FileNotFoundError | NotADirectoryError):
                if not os.path.lexists(path):
                    self._note(path, was, None)
            else:
                self.not_covered[path] = error.strerror or "unreadable"
            return UNSURE
        stamp = UNSURE if UNSURE in stamps else sum(stamps) % _MODULUS
        if was is None or stamp == UNSURE or was.stamp != stamp:
            self.stamps[path] = stamp
            self._note(path, was, entry)
            if sidecars and databases.owns(path):
                self.open_databases.add(path)
        return stamp

    def _stamp(self, status: os.stat_result) -> int:
        """A second write within the clock's tick would leave the stamp as it is."""
        tick_ns = 20_000_000 if status.st_ctime_ns % 1_000_000_000 else 2_000_000_000
        return UNSURE if status.st_ctime_ns + tick_ns > self._started_ns else stamp_of(status)

    def _note(self, path: str, was: Standing | None, entry: Entry | None) -> None:
        before = was.entry if was else None
        if before == entry and (entry is None or entry.kind in ("folder", "skipped")):
            self.changes.pop(path, None)
            return
        self.changes[path] = Change(path, before, entry)
        if before and before.kind == "folder" and (entry is None or entry.kind != "folder"):
            for below, gone in self._history.standing_below(path).items():
                self.changes[below] = Change(below, gone.entry, None)


def _stamp_now(folder: bytes, files: bytes) -> int | None:
    """The sum of the stamps of a folder and its files. This is the hot loop."""
    lstat = os.lstat
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        try:
            total = stamp_of(os.fstat(descriptor))
            for name in files.split(b"\0") if files else ():
                status = lstat(name, dir_fd=descriptor)
                total += status.st_ctime_ns + status[1]
            return total % _MODULUS
        finally:
            os.close(descriptor)
    except OSError:
        return None
