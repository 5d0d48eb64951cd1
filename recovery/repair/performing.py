"""Making edits. Each replaces only what it expects to find, and is whole or absent after a kill."""

import errno
import os
import shutil
import sqlite3
import stat
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress

from recovery.checkpoints import Store, databases, home
from recovery.checkpoints.entries import Entry, same
from recovery.checkpoints.objects import id_of
from recovery.evidence.repository import Repository
from recovery.repair.disk import blocker, entries_now
from recovery.repair.edits import Edit, ModeEdit, PathEdit, RefEdit, RowsEdit
from recovery.repair.rows import TableEdit, change_rows, holds
from recovery.repair.unlocking import lock_again, unlocked
from reward_model.support.errors import InputError, one_line

_PARTIAL_NAME = ".recovery-partial"
_CHANGED = "it has changed since"


class Performance:
    def __init__(self, store: Store, files: Mapping[str, str], *, keeps_times: bool) -> None:
        """`files` says where to read the contents that are not in the store."""
        self._store = store
        self._files = files
        # A replaced file with its old time would look older than what was built from the wreck.
        self._keeps_times = keeps_times
        self.failures: dict[str, str] = {}
        # Whether another try may do better, as after a full disk.
        self.may_pass = False

    def run(self, edits: Sequence[Edit]) -> None:
        stamps = {edit.path: _stamp(edit.path) for edit in edits if isinstance(edit, PathEdit)}
        now = entries_now(self._store, stamps)
        for each in edits:
            try:
                if isinstance(each, PathEdit):
                    self._path(each, now[each.path], stamps[each.path])
                elif isinstance(each, ModeEdit):
                    _mode(each)
                elif isinstance(each, RefEdit):
                    _ref(each)
                else:
                    self._rows(each)
            except (OSError, InputError, sqlite3.Error) as error:
                cause = error.strerror if isinstance(error, OSError) else None
                if isinstance(error, OSError) and error.errno == errno.ENOTEMPTY:
                    cause = "it holds files that must stay"
                self.failures[each.path] = cause or one_line(error)
                self.may_pass |= _may_pass(error)

    def _path(self, edit: PathEdit, now: Entry | None, stamp: object) -> None:
        path, before, after = edit.path, edit.before, edit.after
        if _is_folder(now) and after and _is_folder(after):
            if _is_folder(before):
                os.chmod(path, after.mode)
            return
        if same(now, after):
            return
        if obstacle := blocker(path):
            raise InputError(f"{obstacle} is not a folder")
        # A file and a folder change places in two steps, and a kill may have come between them.
        is_half_done = before and after and not now and _is_folder(before) != _is_folder(after)
        if not ((_is_folder(now) and _is_folder(before)) or same(now, before) or is_half_done):
            raise InputError(_CHANGED)
        folder = os.path.dirname(path)
        partial = os.path.join(folder, _PARTIAL_NAME)
        with unlocked(self._store, folder):
            try:
                if after:
                    self._prepare(partial, after, keeps_time=self._keeps_times or now is None)
                    _keep_owner(partial, path)
                if _is_folder(now):
                    os.rmdir(path)
                elif _stamp(path) != stamp:
                    raise InputError(_CHANGED)
                elif now and (after is None or _is_folder(after)):
                    os.unlink(path)
                if after:
                    os.replace(partial, path)
            finally:
                _remove(partial)

    def _prepare(self, partial: str, entry: Entry, *, keeps_time: bool) -> None:
        if entry.kind == "folder":
            os.mkdir(partial, stat.S_IRWXU)
            os.chmod(partial, entry.mode)
            return
        assert entry.content
        if entry.kind == "link":
            os.symlink(entry.content, partial)
            return
        with open(partial, "x+b", opener=home.private) as file:
            if entry.content in self._files:
                with open(self._files[entry.content], "rb") as source:
                    shutil.copyfileobj(source, file)
            else:
                self._store.objects.copy(entry.content, file)
            file.flush()
            os.fsync(file.fileno())
            if id_of(file) != entry.content:
                raise InputError("its copy has changed or is damaged")
        os.chmod(partial, entry.mode)
        if keeps_time and entry.modified_ns:
            os.utime(partial, ns=(entry.modified_ns, entry.modified_ns))

    def _rows(self, edit: RowsEdit) -> None:
        table = TableEdit.from_bytes(self._store.objects.read(edit.after, 2**62))
        with closing(databases.connect(edit.path, "mode=rw")) as database:
            if holds(database, table):
                return
        change_rows(edit.path, table)


def clear_up(store: Store, edits: Sequence[Edit]) -> None:
    """Whatever a kill left of them."""
    lock_again(store)
    for folder in {os.path.dirname(edit.path) for edit in edits if isinstance(edit, PathEdit)}:
        if os.path.lexists(partial := os.path.join(folder, _PARTIAL_NAME)):
            with suppress(OSError), unlocked(store, folder):
                _remove(partial)


def _remove(partial: str) -> None:
    for remove in (os.unlink, os.rmdir):
        with suppress(OSError):
            remove(partial)


def _may_pass(error: Exception) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EROFS)
    return getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL)


def _mode(edit: ModeEdit) -> None:
    mode = stat.S_IMODE(os.lstat(edit.path).st_mode)
    if os.path.islink(edit.path) or blocker(edit.path) or mode not in (edit.before, edit.after):
        raise InputError(_CHANGED)
    os.chmod(edit.path, edit.after)


def _ref(edit: RefEdit) -> None:
    repository = Repository(edit.path)
    if edit.ref == "refs/stash":
        stashes = repository.stashes()
        if edit.after and edit.after not in stashes:
            subject = repository.ask("show", "-s", "--format=%s", edit.after)
            repository.run("stash", "store", "-m", subject, edit.after)
        elif edit.before in stashes:
            repository.run("stash", "drop", f"stash@{{{stashes.index(edit.before or '')}}}")
        return
    if obstacle := ref_obstacle(edit):
        raise InputError(obstacle)
    if edit.moves_index:
        repository.run("read-tree", "-m", "-i", edit.before or "", edit.after or "")
    if repository.commit(edit.ref) != edit.after:
        change = (edit.ref, edit.after) if edit.after else ("-d", edit.ref)
        repository.run("update-ref", "-m", "recovery", *change, edit.before or "")


def ref_obstacle(edit: RefEdit) -> str | None:
    repository = Repository(edit.path)
    if edit.ref == "refs/stash":
        return None
    if repository.commit(edit.ref) not in (edit.before, edit.after):
        return f"{edit.ref} has moved since"
    if edit.moves_index != (repository.ask("symbolic-ref", "-q", "HEAD") == edit.ref):
        return "another branch has been checked out since"
    return None


def _is_folder(entry: Entry | None) -> bool:
    return entry is not None and entry.kind == "folder"


def _stamp(path: str) -> object:
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return status.st_ino, status.st_ctime_ns


def _keep_owner(path: str, like: str) -> None:
    """Root would otherwise take the user's files from them."""
    with suppress(OSError):
        owner = os.lstat(like if os.path.lexists(like) else os.path.dirname(like))
        mode = os.lstat(path).st_mode
        os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)
        if mode & (stat.S_ISUID | stat.S_ISGID):  # A change of owner clears them.
            os.chmod(path, mode)
