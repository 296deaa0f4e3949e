"""A struct's annotations give its layout, and Python and compiled code share its memory."""

from typing import Annotated

import numba
import numpy as np

from splunk_env.support.structs import (
    Array,
    Struct,
    UInt8,
    array_of,
    dtype_of,
    new_struct,
    new_structs,
)


class Tally(Struct):
    games: UInt8
    wins: Annotated[Array, array_of(np.int16, 2, 3)]


class League(Struct):
    is_over: bool
    mean: float
    tally: Tally


def test_the_annotations_give_the_layout():
    tally = np.dtype([("games", "u1"), ("wins", "i2", (2, 3))], align=True)
    league = np.dtype([("is_over", "?"), ("mean", "f8"), ("tally", tally)], align=True)
    assert dtype_of(League) == league


def test_python_and_compiled_code_see_each_others_writes():
    @numba.njit
    def double_wins(league):
        league.tally.wins[1, 2] *= 2
        league.is_over = True

    league = new_struct(League)
    league.tally.wins[1, 2] = 21
    double_wins(league)
    assert league.tally.wins.tolist() == [[0, 0, 0], [0, 0, 42]]
    assert league.is_over


def test_structs_start_on_a_cache_line():
    arrays = [new_structs(Tally, count) for count in range(1, 20)]
    assert {array.ctypes.data % 64 for array in arrays} == {0}
