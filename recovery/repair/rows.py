"""Changing the rows of one table, in one transaction, and only if they are as expected."""

import json
import sqlite3
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from recovery.checkpoints.databases import connect

Row = tuple[Any, ...]


class RowChange(NamedTuple):
    """Each side has the key's columns. None is no row."""

    before: dict[str, Any] | None
    after: dict[str, Any] | None


class Changed(sqlite3.Error):
    pass


@dataclass
class TableEdit:
    table: str
    key: list[str]
    # The statements that make the table, its indexes and its triggers.
    create: list[str] = field(default_factory=list)
    add_columns: dict[str, str] = field(default_factory=dict)
    rows: list[RowChange] = field(default_factory=list)
    # Whether the table or the columns are taken away again.
    is_reversal: bool = False

    def __bool__(self) -> bool:
        return bool(self.create or self.add_columns or self.rows)

    def reversed(self) -> Self:
        rows = [RowChange(after, before) for before, after in reversed(self.rows)]
        return replace(self, rows=rows, is_reversal=not self.is_reversal)

    def as_bytes(self) -> bytes:
        # A blob is the one value that JSON lacks, and no cell is otherwise a list.
        return json.dumps(vars(self), default=lambda blob: [blob.hex()]).encode()

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        def cells(row: dict[str, Any] | None) -> dict[str, Any] | None:
            return row and {c: bytes.fromhex(*v) if type(v) is list else v for c, v in row.items()}

        fields = json.loads(stored)
        return cls(**fields | {"rows": [RowChange(*map(cells, row)) for row in fields["rows"]]})


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def change_rows(path: str, edit: TableEdit, *, commit: bool = True) -> None:
    with closing(connect(path, "mode=rw")) as database:
        database.execute("BEGIN IMMEDIATE")
        _change(database, edit)
        database.execute("COMMIT" if commit else "ROLLBACK")


def holds(database: sqlite3.Connection, edit: TableEdit) -> bool:
    """Whether the table is as the edit would leave it."""
    query = "SELECT name FROM pragma_table_info(?)"
    columns = {name for (name,) in database.execute(query, (edit.table,))}
    if edit.is_reversal and (edit.create or edit.add_columns):
        return not (columns if edit.create else columns & edit.add_columns.keys())
    return (
        bool(columns)
        and edit.add_columns.keys() <= columns
        and all(_is(database, edit, before or after, after) for before, after in edit.rows)
    )


def _change(database: sqlite3.Connection, edit: TableEdit) -> None:
    table = quoted(edit.table)
    if not edit.is_reversal:
        for statement in edit.create:
            database.execute(statement)
        for column, declared in edit.add_columns.items():
            database.execute(f"ALTER TABLE {table} ADD COLUMN {quoted(column)} {declared}")
    # Putting a row back is no new event, so no trigger should hear of it.
    query = "SELECT name, sql FROM sqlite_master WHERE type = 'trigger' AND tbl_name = ?"
    triggers = dict(database.execute(query, (edit.table,)))
    for name in triggers:
        database.execute(f"DROP TRIGGER {quoted(name)}")
    for change in edit.rows:
        _change_row(database, edit, change)
    for statement in triggers.values():
        database.execute(statement)
    if edit.is_reversal:
        for column in edit.add_columns:
            if database.execute(f"SELECT count({quoted(column)}) FROM {table}").fetchone()[0]:
                raise Changed(f"{column} of {edit.table} has been filled in since")
            database.execute(f"ALTER TABLE {table} DROP COLUMN {quoted(column)}")
        if edit.create:
            if database.execute(f"SELECT 1 FROM {table}").fetchone():
                raise Changed(f"{edit.table} has gained rows since")
            database.execute(f"DROP TABLE {table}")


def _change_row(database: sqlite3.Connection, edit: TableEdit, change: RowChange) -> None:
    before, after = change
    if not _is(database, edit, before or after, before):
        raise Changed(f"rows of {edit.table} have changed since")
    table, (where, key) = quoted(edit.table), _where(edit, before or after)
    if after is None:
        database.execute(f"DELETE FROM {table} {where}", key)
    elif before is None:
        columns, marks = ", ".join(map(quoted, after)), ", ".join("?" * len(after))
        insert = f"INSERT OR ABORT INTO {table} ({columns}) VALUES ({marks})"
        database.execute(insert, [*after.values()])
    else:
        settings = ", ".join(f"{quoted(column)} = ?" for column in after)
        update = f"UPDATE OR ABORT {table} SET {settings} {where}"
        database.execute(update, [*after.values(), *key])


def _is(
    database: sqlite3.Connection,
    edit: TableEdit,
    keyed: dict[str, Any] | None,
    expected: dict[str, Any] | None,
) -> bool:
    where, key = _where(edit, keyed)
    columns = ", ".join(map(quoted, expected or edit.key))
    found = database.execute(f"SELECT {columns} FROM {quoted(edit.table)} {where}", key).fetchone()
    return bool(found == (expected and tuple(expected.values())))


def _where(edit: TableEdit, row: dict[str, Any] | None) -> tuple[str, list[Any]]:
    assert row
    condition = " AND ".join(f"{quoted(column)} IS ?" for column in edit.key)
    return f"WHERE {condition}", [row[column] for column in edit.key]
