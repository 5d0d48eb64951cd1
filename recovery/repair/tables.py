"""What a SQLite database has lost against an earlier copy, and the rows that would mend it."""

import hashlib
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from recovery.repair.rows import Row, RowChange, TableEdit, quoted

# Three versions of a table are held at once.
MAX_ROWS = 1_000_000
MAX_TABLE_BYTES = 400_000_000
_CELL_BYTES = 60


class TooLarge(sqlite3.Error):
    pass


class TableLoss(NamedTuple):
    table: str
    # "was dropped", "lost 40 of 50 rows".
    what: str
    # Whether it is more than ordinary use of a database would do.
    is_grave: bool
    # None if the table is too large to mend.
    edit: TableEdit | None
    # What the edit cannot put back as it was, or why there is none.
    shortfall: str | None = None


class _Table(NamedTuple):
    key: list[str]
    # With their declared types.
    columns: dict[str, str]
    rows: dict[Row, dict[str, Any]]
    # Whether the key is one number, so that a row can take another.
    is_numbered: bool


def table_losses(
    good: sqlite3.Connection, damaged: sqlite3.Connection, live: sqlite3.Connection
) -> Iterator[TableLoss]:
    """What changed between `good` and `damaged` is put right where `live` still has it wrong."""
    kept = _tables(damaged)
    new_names = kept.keys() - _tables(good).keys()
    for name in _tables(good):
        if name in kept and _starts_alike(good, name, damaged, name):
            continue
        if name not in kept and _was_renamed(good, name, damaged, new_names):
            continue
        try:
            loss = _loss(name, good, damaged, live)
        except TooLarge as error:
            loss = _counted_loss(name, good, damaged, str(error))
        if loss:
            yield loss


def _loss(
    name: str, good: sqlite3.Connection, damaged: sqlite3.Connection, live: sqlite3.Connection
) -> TableLoss | None:
    old, bad = _read(good, name), _read(damaged, name) if name in _tables(damaged) else None
    gone = {key for key in old.rows if bad is None or key not in bad.rows}
    gone |= _reused_keys(old, bad, gone) if bad else set()
    dropped = [column for column in old.columns if bad and column not in bad.columns]
    cells = _changed_cells(old, bad, gone) if bad else {}
    swept = _swept(cells, bad, len(old.rows) - len(gone)) if bad else {}
    # Beside a clear loss, scattered changes are more likely someone's later work.
    mended = swept if bad is None or gone or dropped or swept else cells
    changed = {column: len(keys) for column, keys in mended.items()}
    what = _told(len(gone), len(old.rows), dropped, changed) if bad else "was dropped"
    if not what:
        return None
    now = bad if live is damaged else _read(live, name) if name in _tables(live) else None
    edit, shortfall = _mend(good, name, old, bad, now, gone, mended)
    is_grave = _is_mass(len(gone), len(old.rows)) or bool(swept) or bool(dropped and old.rows)
    return TableLoss(name, what, is_grave, edit, shortfall)


def _counted_loss(
    name: str, good: sqlite3.Connection, damaged: sqlite3.Connection, cause: str
) -> TableLoss | None:
    """For a table that cannot be held: a row at a time, and with no edit."""
    if name not in _tables(damaged):
        return TableLoss(name, "was dropped", True, None, cause)
    (key, columns), (new_key, kept) = _layout(good, name), _layout(damaged, name)
    if key != new_key:  # Then a row could be found only by reading all the others.
        return TableLoss(name, "had its key changed", False, None, cause)
    dropped = [column for column in columns if column not in kept]
    shared = list(dict.fromkeys([*key, *(column for column in columns if column in kept)]))
    query = _selecting(name, shared)
    by_key = f"{query} WHERE {' AND '.join(f'{quoted(column)} IS ?' for column in key)}"
    rows = gone = 0
    changed: Counter[str] = Counter()
    for row in good.execute(query):
        rows += 1
        if (other := damaged.execute(by_key, row[: len(key)]).fetchone()) is None:
            gone += 1
        elif other != row:
            changed.update(c for c, old, new in zip(shared, row, other, strict=True) if old != new)
    is_swept = any(count > 1 and 2 * count > rows - gone for count in changed.values())
    is_grave = _is_mass(gone, rows) or is_swept or bool(dropped)
    what = _told(gone, rows, dropped, changed)
    return TableLoss(name, what, is_grave, None, cause) if what else None


def _told(gone: int, rows: int, dropped: list[str], changed: dict[str, int]) -> str:
    facts = [f"lost {gone} of {rows} rows"] if gone else []
    facts += [f"lost the column {column}" for column in dropped]
    facts += [f"had {column} changed in {count} row(s)" for column, count in changed.items()]
    return " and ".join(facts)


def _is_mass(gone: int, rows: int) -> bool:
    return gone >= 10 or 2 * gone >= rows > 0


def _starts_alike(
    good: sqlite3.Connection, name: str, damaged: sqlite3.Connection, new_name: str
) -> bool:
    """Whether at most rows were added at the end. It holds a row at a time."""
    key, columns = _layout(good, name)
    if (key, columns) != _layout(damaged, new_name):
        return False
    later = damaged.execute(_selecting(new_name, [*key, *columns]))
    return all(row == later.fetchone() for row in good.execute(_selecting(name, [*key, *columns])))


def _was_renamed(
    good: sqlite3.Connection, name: str, damaged: sqlite3.Connection, new_names: Iterable[str]
) -> bool:
    has_rows = good.execute(f"SELECT 1 FROM {quoted(name)} LIMIT 1").fetchone()
    return bool(has_rows) and any(_starts_alike(good, name, damaged, new) for new in new_names)


def contents(database: sqlite3.Connection) -> int:
    """A digest of its tables and rows, in any order and without the counters of ids."""
    for name in _tables(database):
        _require_room(database, name, list(_layout(database, name)[1]))
    counters = ('INSERT INTO "sqlite_sequence"', 'DELETE FROM "sqlite_sequence"')
    statements = (each for each in database.iterdump() if not each.startswith(counters))
    return sum(int.from_bytes(hashlib.sha256(each.encode()).digest()) for each in statements)


def _tables(database: sqlite3.Connection) -> dict[str, None]:
    """Not virtual tables, whose insides belong to their module."""
    query = "SELECT name, sql LIKE 'CREATE VIRTUAL%' FROM sqlite_master WHERE type = 'table'"
    tables = dict(database.execute(query))
    inner = ("sqlite_", *(f"{name}_" for name, is_virtual in tables.items() if is_virtual))
    return {n: None for n, is_virtual in tables.items() if not (is_virtual or n.startswith(inner))}


def _layout(database: sqlite3.Connection, name: str) -> tuple[list[str], dict[str, str]]:
    """Its key, and its columns with their declared types."""
    info = database.execute("SELECT name, type, pk FROM pragma_table_info(?)", (name,)).fetchall()
    key = [column for column, _, place in sorted(info, key=lambda row: row[2]) if place]
    return key or ["_rowid_"], {column: declared for column, declared, _ in info}


def _selecting(name: str, columns: Iterable[str]) -> str:
    return f"SELECT {', '.join(map(quoted, dict.fromkeys(columns)))} FROM {quoted(name)}"


def _read(database: sqlite3.Connection, name: str) -> _Table:
    key, columns = _layout(database, name)
    is_numbered = len(key) == 1 and columns.get(key[0], "INTEGER").upper() == "INTEGER"
    names = list(dict.fromkeys([*key, *columns]))
    _require_room(database, name, names)
    query = _selecting(name, names)
    rows = {row[: len(key)]: dict(zip(names, row, strict=True)) for row in database.execute(query)}
    return _Table(key, columns, rows, is_numbered)


def _require_room(database: sqlite3.Connection, name: str, columns: list[str]) -> None:
    (rows,) = database.execute(f"SELECT count(*) FROM {quoted(name)}").fetchone()
    if rows > MAX_ROWS:
        raise TooLarge(f"{name} has more than {MAX_ROWS:,} rows")
    totals = ", ".join(f"total(length({quoted(column)}))" for column in columns[:1000])
    size = sum(database.execute(f"SELECT {totals} FROM {quoted(name)}").fetchone())
    if size + rows * len(columns) * _CELL_BYTES > MAX_TABLE_BYTES:
        raise TooLarge(f"{name} holds more than {MAX_TABLE_BYTES // 10**6} MB")


def _reused_keys(old: _Table, bad: _Table, gone: set[Row]) -> set[Row]:
    """SQLite gives a deleted row's number to the next new row, which then looks like an update."""
    if not old.is_numbered:
        return set()
    shared = [column for column in old.columns if column in bad.columns and column not in old.key]
    reused, last_gone = set(), max(gone, default=None)
    for key in sorted(old.rows.keys() - gone, reverse=True):
        differing = sum(old.rows[key][column] != bad.rows[key][column] for column in shared)
        # With rows gone above it, less of a difference is enough to tell.
        least = 1 if last_gone and key < last_gone else 2
        if 2 * differing < len(shared) or differing < least:
            break
        reused.add(key)
    is_an_update = not gone and len(reused) == len(old.rows) > 1
    return set() if is_an_update else reused


def _changed_cells(old: _Table, bad: _Table, gone: set[Row]) -> dict[str, list[Row]]:
    cells: dict[str, list[Row]] = {}
    for key, row in old.rows.items():
        for column in () if key in gone else row.keys() & bad.rows[key].keys():
            if row[column] != bad.rows[key][column]:
                cells.setdefault(column, []).append(key)
    return dict(sorted(cells.items()))


def _swept(cells: dict[str, list[Row]], bad: _Table, rows: int) -> dict[str, list[Row]]:
    """The columns that changed in most rows. Where most took one value, the others are edits."""
    swept = {}
    for column, keys in cells.items():
        if len(keys) > 1 and 2 * len(keys) > rows:
            ((value, count),) = Counter(bad.rows[key][column] for key in keys).most_common(1)
            is_constant = count > 1 and 2 * count > len(keys)
            swept[column] = [k for k in keys if not is_constant or bad.rows[k][column] == value]
    return swept


def _mend(
    good: sqlite3.Connection,
    name: str,
    old: _Table,
    bad: _Table | None,
    now: _Table | None,
    gone: set[Row],
    cells: dict[str, list[Row]],
) -> tuple[TableEdit, str | None]:
    edit = TableEdit(table=name, key=old.key)
    if now is None:
        query = "SELECT sql FROM sqlite_master WHERE tbl_name = ? AND sql NOT NULL ORDER BY rowid"
        edit.create = [sql for (sql,) in good.execute(query, (name,))]
        edit.rows = [RowChange(None, row) for row in old.rows.values()]
        return edit, None
    edit.add_columns = {c: declared for c, declared in old.columns.items() if c not in now.columns}
    updates: dict[Row, list[str]] = {key: list(edit.add_columns) for key in old.rows.keys() - gone}
    for column, keys in cells.items():
        for key in keys:
            if bad and key in now.rows and now.rows[key].get(column) == bad.rows[key][column]:
                updates[key].append(column)
    for key, columns in sorted(updates.items(), key=repr):
        if columns and key in now.rows:
            names = [*old.key, *columns]
            before = {column: now.rows[key].get(column) for column in names}
            edit.rows.append(RowChange(before, {c: old.rows[key][c] for c in names}))
    values = [column for column in old.columns if column not in old.key and column in now.columns]
    newcomers = Counter(
        tuple(row[c] for c in values) for key, row in now.rows.items() if key not in old.rows
    )
    clashes = 0
    free = max((k[0] for k in (*old.rows, *now.rows)), default=0) if old.is_numbered else 0
    for key, row in old.rows.items():
        held = tuple(row[column] for column in values)
        if key not in gone or (key in now.rows and held == tuple(now.rows[key][c] for c in values)):
            continue
        if key not in now.rows:
            edit.rows.append(RowChange(None, row))
            continue
        clashes += 1
        if newcomers[held]:
            newcomers[held] -= 1
        elif old.is_numbered:
            free += 1
            edit.rows.append(RowChange(None, row | {old.key[0]: free}))
    shortfalls = ["a column comes back without its constraints"] if edit.add_columns else []
    if clashes and old.key != ["_rowid_"]:
        fate = "come back under new ids" if old.is_numbered else "are left out"
        shortfalls.append(f"{clashes} row(s) {fate}, since newer rows have taken their keys")
    return edit, "; ".join(shortfalls) or None
