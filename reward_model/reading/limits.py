"""How much one file may hold. A small file can stand for a vast one, so size is not enough."""

from typing import NamedTuple

from reward_model.support.files import MAX_FILE_BYTES


class Limit(NamedTuple):
    most: int
    unit: str


ROWS = Limit(500_000, "rows")
COLUMNS = Limit(4_000, "columns")
CELLS = Limit(10_000_000, "cells or values")
LINE = Limit(16_000_000, "characters in one line")
UNPACKED = Limit(MAX_FILE_BYTES, "bytes once unpacked")
# Lower, since parsed XML takes many times its size.
WORKBOOK = Limit(128 << 20, "bytes once unzipped")
# A ranking of 64 plans is 2,016 pairs, and each repeats the situation.
PAIRS = Limit(1_000_000, "pairs of plans")
PAIR_TEXT = Limit(1_000_000_000, "characters in its pairs")

# Of a rating, rank, score or margin. Its square must fit a float32.
MAX_NUMBER = 1e12
