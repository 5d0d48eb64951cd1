"""What a SQLite database has lost against an earlier copy, and the rows that would mend it."""

import hashlib
import sqlite3
from collections import Counter
from collections.abc import Iterator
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
    edit: TableEdit
    # What the edit cannot put back as it was.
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
    names = {database: _tables(database) for database in (good, damaged, live)}
    new_names = names[damaged].keys() - names[good].keys()
    for name in names[good]:
        old, bad = (_read(each, name) if name in names[each] else None for each in (good, damaged))
        assert old
        if bad is None and old.rows and any(_read(damaged, other) == old for other in new_names):
            continue  # It was renamed.
        gone = {key for key in old.rows if bad is None or key not in bad.rows}
        gone |= _reused_keys(old, bad, gone) if bad else set()
        dropped = [column for column in old.columns if bad and column not in bad.columns]
        cells = _changed_cells(old, bad, gone) if bad else {}
        swept = _swept(cells, bad, len(old.rows) - len(gone)) if bad else {}
        facts = ["was dropped"] if bad is None else []
        facts += [f"lost {len(gone)} of {len(old.rows)} rows"] if gone and bad else []
        facts += [f"lost the column {column}" for column in dropped]
        # Beside a clear loss, scattered changes are more likely someone's later work.
        mended = swept if facts or swept else cells
        facts += [f"had {column} changed in {len(keys)} row(s)" for column, keys in mended.items()]
        if facts:
            is_mass = len(gone) >= 10 or 2 * len(gone) >= len(old.rows) > 0
            now = bad if live is damaged else _read(live, name) if name in names[live] else None
            edit, shortfall = _mend(good, name, old, bad, now, gone, mended)
            is_grave = is_mass or bool(swept) or bool(dropped and old.rows)
            yield TableLoss(name, " and ".join(facts), is_grave, edit, shortfall)


def contents(database: sqlite3.Connection) -> int:
    """A digest of its tables and rows, in any order and without the counters of ids."""
    counters = ('INSERT INTO "sqlite_sequence"', 'DELETE FROM "sqlite_sequence"')
    statements = (each for each in database.iterdump() if not each.startswith(counters))
    return sum(int.from_bytes(hashlib.sha256(each.encode()).digest()) for each in statements)


def _tables(database: sqlite3.Connection) -> dict[str, None]:
    """Not virtual tables, whose insides belong to their module."""
    query = "SELECT name, sql LIKE 'CREATE VIRTUAL%' FROM sqlite_master WHERE type = 'table'"
    tables = dict(database.execute(query))
    inner = ("sqlite_", *(f"{name}_" for name, is_virtual in tables.items() if is_virtual))
    return {n: None for n, is_virtual in tables.items() if not (is_virtual or n.startswith(inner))}


def _read(database: sqlite3.Connection, name: str) -> _Table:
    info = database.execute("SELECT name, type, pk FROM pragma_table_info(?)", (name,)).fetchall()
    columns = {column: declared for column, declared, _ in info}
    key = [column for column, _, place in sorted(info, key=lambda row: row[2]) if place]
    is_numbered = not key or (len(key) == 1 and columns[key[0]].upper() == "INTEGER")
    key = key or ["_rowid_"]
    names = list(dict.fromkeys([*key, *columns]))
    _require_room(database, name, names)
    query = f"SELECT {', '.join(map(quoted, names))} FROM {quoted(name)}"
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
