"""Rows from Parquet files, and from data sets on the hub or in a folder."""

import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from reward_model.reading import limits
from reward_model.reading.rows import Reading, Row
from reward_model.support.errors import InputError, one_line

HUB_PREFIX = "hf:"
# The library's other readers are for media and the like, and one of them unpickles.
_READERS = ("csv", "json", "parquet", "arrow", "cache")


def parquet_rows(content: bytes, reading: Reading) -> Iterator[Row]:
    from pyarrow import ArrowException, parquet

    try:
        file = parquet.ParquetFile(io.BytesIO(content))
        size = _safe_batch_size(file.metadata, reading)
        # Its own account counts a repeated text once. Unpacking twice keeps nothing meanwhile.
        for batch in file.iter_batches(size, use_threads=False):
            reading.spend(limits.UNPACKED, batch.nbytes)
        batches = file.iter_batches(size, use_threads=False)
        rows = (fields for batch in batches for fields in batch.to_pylist())
        yield from (Row(f"row {number}", fields) for number, fields in enumerate(rows, 1))
    except InputError:
        raise
    except (ArrowException, OSError, ValueError, OverflowError) as error:
        raise InputError(f"{reading.name} is damaged Parquet: {one_line(error)}") from error


def _safe_batch_size(metadata: Any, reading: Reading) -> int:
    """Holds the file's account of itself against the limits."""
    reading.require(limits.ROWS, metadata.num_rows)
    reading.require(limits.COLUMNS, metadata.num_columns)
    groups = [metadata.row_group(n) for n in range(metadata.num_row_groups)]
    columns = [group.column(n) for group in groups for n in range(group.num_columns)]
    reading.require(limits.CELLS, sum(column.num_values for column in columns))
    reading.require(limits.UNPACKED, sum(group.total_byte_size for group in groups))
    # Each row of a group may repeat a text that is nearly as large as the group.
    largest = max([1, *(group.total_byte_size for group in groups)])
    return int(max(1, min(1024, limits.UNPACKED.most // 4 // largest)))


def data_set_rows(reading: Reading) -> Iterator[Row]:
    """`hf:NAME`, `hf:NAME:SPLIT`, `hf:NAME:CONFIG:SPLIT`, or a folder."""
    import datasets

    is_folder = not reading.name.startswith(HUB_PREFIX)
    name, *parts = [reading.name] if is_folder else reading.name[len(HUB_PREFIX) :].split(":", 2)
    datasets.disable_progress_bars()
    try:
        rows = _split(name, parts, reading)
        reading.require(limits.ROWS, len(rows))
        reading.require(limits.UNPACKED, rows.data.nbytes)
        features = rows.features.items()
        classes = {key: kind for key, kind in features if isinstance(kind, datasets.ClassLabel)}
        # One that was saved for training would give tensors, or only some of its columns.
        for number, fields in enumerate(rows.with_format(None), 1):
            for key, kind in classes.items():
                fields[key] = None if fields[key] in (None, -1) else kind.names[fields[key]]
            yield Row(f"row {number}", fields)
    except InputError:
        raise
    except Exception as error:  # The library has no common base for its errors.
        raise InputError(f"cannot load the data set {name}: {one_line(error)}") from error


def _split(name: str, parts: list[str], reading: Reading) -> Any:
    import datasets

    # The library would take a folder called `csv` or `json` for the name of its reader.
    place = os.path.abspath(name) if os.path.isdir(name) else name
    if any(Path(place, marker).exists() for marker in ("state.json", "dataset_dict.json")):
        loaded = datasets.load_from_disk(place)
    else:
        builder = datasets.load_dataset_builder(place, *parts[:-1])
        if builder.name not in _READERS:
            raise InputError(f"the data set {name} is not in CSV, JSON, Parquet or Arrow files")
        if builder.name == "csv" and not builder.info.features:
            # Or pandas takes a plan that says "None" for an empty cell.
            builder = datasets.load_dataset_builder(place, *parts[:-1], keep_default_na=False)
        # Before it is copied into the cache, where its files or its card give the sizes.
        if files := builder.config.data_files:
            own = filter(os.path.isfile, files[_chosen(list(map(str, files)), name, parts)])
            reading.require(limits.UNPACKED, sum(map(os.path.getsize, own)))
        if stated := builder.info.splits:
            size = stated[_chosen(list(stated), name, parts)]
            reading.require(limits.ROWS, size.num_examples or 0)
            reading.require(limits.UNPACKED, size.num_bytes or 0)
        builder.download_and_prepare()
        loaded = builder.as_dataset()
    splits = loaded if isinstance(loaded, dict) else {"train": loaded}
    return splits[_chosen(list(splits), name, parts)]


def _chosen(splits: list[str], name: str, parts: list[str]) -> str:
    asked = parts[-1:] or splits
    if len(asked) != 1 or asked[0] not in splits:
        raise InputError(f"name one of the splits {', '.join(splits)}, as in hf:{name}:SPLIT")
    return asked[0]
