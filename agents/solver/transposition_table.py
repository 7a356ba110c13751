"""A two-way set-associative table of proof numbers. Entries can be evicted, but keys are exact and never collide."""

from typing import Annotated, Protocol

import numpy as np
from numpy.typing import NDArray

from fourinarow_env.runtime.array_types import Ints, Records
from fourinarow_env.runtime.jit import inlined, kernel
from fourinarow_env.runtime.records import make_record_dtype
from fourinarow_env.runtime.simd import prefetch

NOT_FOUND = -1

ProofNumbers = NDArray[np.signedinteger]  # [2], indexed by side


class KeyedRecord(Protocol):
    """The fields that search nodes and table entries have in common."""

    key: Ints
    proof_numbers: ProofNumbers


class TableEntry:
    """A kernel record of one position in the table."""

    key: Annotated[Ints, np.int64, 2]
    proof_numbers: Annotated[ProofNumbers, np.int32, 2]
    node_count: Annotated[int, np.int64]  # nodes searched from this position; 0 in an empty slot


TABLE_ENTRY_DTYPE = make_record_dtype(TableEntry)


@inlined
def _get_bucket_start(table: Records, first_word: int, second_word: int) -> int:
    """Hash the key `(first_word, second_word)` to the first of its two slots. `len(table)` must be a power of two."""
    first_product = np.uint64(first_word) * np.uint64(0x9E3779B97F4A7C15)
    second_product = np.uint64(second_word) * np.uint64(0xC2B2AE3D27D4EB4F)
    key_hash = first_product ^ second_product
    key_hash = (key_hash ^ (key_hash >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    even_index_mask = len(table) - 2
    return np.int64(key_hash >> np.uint64(32)) & even_index_mask  # type: ignore[return-value]


@inlined
def prefetch_entry(table: Records, record: KeyedRecord) -> None:
    """Start loading the bucket of `table` that `find_entry` will read for `record` into the processor's cache."""
    prefetch(table, _get_bucket_start(table, record.key[0], record.key[1]))


@inlined
def find_entry(table: Records, record: KeyedRecord) -> int:
    """Return the index of the entry of `table` that has the key of `record`, or NOT_FOUND."""
    bucket_start = _get_bucket_start(table, record.key[0], record.key[1])
    for index in (bucket_start, bucket_start + 1):
        if table[index].key[0] == record.key[0] and table[index].key[1] == record.key[1]:
            return index
    return NOT_FOUND


@inlined
def store_entry(table: Records, record: KeyedRecord, node_count: int) -> None:
    """Write the proof numbers of `record` to `table`, and add `node_count` to its entry's count.

    A new key replaces the entry of its bucket that has the lower node count, which is an empty slot if there is one.
    """
    index = find_entry(table, record)
    if index == NOT_FOUND:
        index = _get_bucket_start(table, record.key[0], record.key[1])
        index += table[index + 1].node_count < table[index].node_count
    else:
        node_count += table[index].node_count
    entry: TableEntry = table[index]
    entry.node_count = node_count
    for side in range(2):
        entry.key[side] = record.key[side]
        entry.proof_numbers[side] = record.proof_numbers[side]


@kernel
def rehash_entries(source_table: Records, target_table: Records) -> None:
    """Insert every non-empty entry of one table into another.

    Args:
        source_table: `[M]` `TableEntry` records.
        target_table: `[K]` `TableEntry` records, where `K` is a power of two. Written to.
    """
    for index in range(len(source_table)):
        entry: TableEntry = source_table[index]
        if entry.node_count:
            store_entry(target_table, entry, entry.node_count)
