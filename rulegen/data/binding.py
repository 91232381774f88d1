"""Read a table by given types. A cell's value follows from that cell, its type and the options."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rulegen.data.cells import Cells, find_columns, name_key
from rulegen.data.columns.distinct import Texts, code_type, each_column, texts_of
from rulegen.data.columns.quantities import integers, quantities
from rulegen.data.columns.recoding import recode_column
from rulegen.data.encoded import MISSING, OTHER, EncodedTable
from rulegen.data.formats.frames import holds_single_values
from rulegen.data.options import NO_OPTIONS, ReadOptions, Source, flag
from rulegen.data.tables import open_batches
from rulegen.model.columns import Column, find_recoding_fault
from rulegen.model.values import SPACES, as_typed, is_plain_number

_MANY_TEXTS = 2000


def bind(
    source: Source,
    columns: Iterable[Column],
    options: ReadOptions = NO_OPTIONS,
    *,
    compared: Collection[str] = (),
    keep_integers: bool = False,
) -> EncodedTable:
    """The given columns of a table. One that is absent, or has a cell of another type, is an error.

    `source` may also be a frame from `open_table` or `open_batches`. The columns that are
    `compared` with one another get `identities` too. With `keep_integers`, whole numbers may
    stay integers, which spares a copy; only the table engine takes those.
    """
    wanted = {column.name: column for column in columns}
    identities: dict[Any, int] = {(None, None): MISSING}
    parts = []
    for batch in open_batches(source, options, {*wanted, *options.named_columns()}):
        found = find_columns(wanted, batch.columns, batch.origin)
        own = options_for(batch, options)
        local = {
            name: replace(c, name=found[name], reading=own.reading(found[name], c.reading))
            for name, c in wanted.items()
        }
        encoder = partial(encode, batch, options=own, keep_integers=keep_integers)
        encoded = each_column(encoder, [*local.values()], batch.height)
        values = {name: values for name, (values, _) in zip(wanted, encoded, strict=True)}
        unseen = {name: counts for name, (_, counts) in zip(wanted, encoded, strict=True) if counts}
        codes = {
            name: _identities(batch, local[name], identities) for name in compared if name in local
        }
        parts.append(EncodedTable(batch.height, wanted, values, unseen, codes))
    table = parts[0] if len(parts) == 1 else _join_tables(parts)
    spellings = (*(text for text, _ in identities), None)
    return replace(table, spellings=spellings) if compared else table


def _join_tables(parts: list[EncodedTable]) -> EncodedTable:
    unseen: dict[str, Counter[str]] = {}
    for part in parts:
        for name, counts in part.unseen.items():
            unseen.setdefault(name, Counter()).update(counts)
    first = parts[0]
    values = {name: np.concatenate([part.values[name] for part in parts]) for name in first.values}
    codes = {
        name: np.concatenate([part.identities[name] for part in parts]) for name in first.identities
    }
    return EncodedTable(sum(part.height for part in parts), first.columns, values, unseen, codes)


def encode(
    batch: Cells, column: Column, options: ReadOptions, keep_integers: bool = False
) -> tuple[NDArray[Any], dict[str, int]]:
    """A column's values and, for a closed set, the number of rows with each value outside it."""
    _check_type(batch, column, options.types.get(column.name))
    if fault := find_recoding_fault(column):
        raise batch.origin.error(f"it cannot be recoded so: {fault}", column=column.name)
    if not column.is_numeric:
        if row := batch.origin.uncalculated.get(column.name):
            problem = "this is a formula with no saved result; open the workbook and save it again"
            raise batch.origin.error(problem, row, column.name)
        return _encode_categories(batch, column)
    batch = recode_column(batch, column.name, column.reading, is_number=True)
    if keep_integers and not (column.reading.missing or column.reading.unit or batch.origin.units):
        whole = integers(batch.column(column.name), column.kind)
        if whole is not None:
            return whole, {}
    values = quantities(batch, column, options)
    if column.whole and (is_fraction := np.floor(values) < values).any():
        row = int(is_fraction.argmax())
        raise batch.origin.error(
            f"{values[row]} is not a whole number", batch.row_numbers[row], column.name
        )
    return values, {}


def options_for(batch: Cells, options: ReadOptions) -> ReadOptions:
    """The options with their columns named as this table names them."""
    named = sorted(options.named_columns())
    return options.renamed(find_columns(named, batch.columns, batch.origin)) if named else options


def _check_type(batch: Cells, column: Column, told: str | None) -> None:
    dtype = batch.column(column.name).dtype
    if not holds_single_values(dtype):
        raise batch.origin.error(f"it holds {dtype}, not single values", column=column.name)
    if told and told != ("category" if column.kind == "text" else column.kind):
        problem = f"the rules read it as {column.kind}, which --type cannot change to {told}"
        raise batch.origin.error(problem, column=column.name)


def _as_given(batch: Cells, texts: Texts) -> tuple[Texts, list[Any]]:
    """The distinct cells, and each as the user had it: as a number, 2.5 may be the code `2.50`."""
    dtype = batch.column(texts.name).dtype
    kind = float if dtype.is_float() else Decimal if dtype.is_decimal() else str
    values: list[Any] = [text and kind(text) for text in texts.texts.to_list()]
    if kind is not str or (stored := batch.stored_numbers(texts.name)) is None:
        return texts, values
    is_number = stored.is_not_null().to_numpy()
    is_number = is_number & texts.spread(np.array([*map(is_plain_number, values)], bool), False)
    # A number and a text may be spelt alike, so the numbers get places of their own.
    places = texts.index.astype(np.int64) + len(values) * is_number
    used = np.unique(places[places != MISSING])
    index = np.where(places == MISSING, MISSING, np.searchsorted(used, places))
    texts = replace(texts, texts=texts.texts.gather(used % max(1, len(values))), index=index)
    return texts, [
        text if place < len(values) else float(text) if "e" in text else Decimal(text)
        for place, text in zip(used, texts.texts, strict=True)
    ]


def _spellings(batch: Cells, texts: Texts, column: Column) -> tuple[Texts, list[Any]]:
    """The distinct cells, and what the column's reader makes of each."""
    texts, values = _as_given(batch, texts)
    spellings, read = [], column.reader()
    for place, value in enumerate(values):
        try:
            spellings.append(read(value))
        except ValueError as error:
            row, _ = texts.first(np.arange(len(texts.texts)) == place)
            problem = str(error)
            if column.is_boolean:
                problem += f"; give {flag('recode', column.name, f'{value}:true')}, or :false"
            raise batch.origin.error(problem, row, column.name) from None
    return texts, spellings


def _encode_categories(batch: Cells, column: Column) -> tuple[NDArray[Any], dict[str, int]]:
    texts = texts_of(batch, column.name)
    code_of: dict[Any, int] = {None: MISSING} | {c: n for n, c in enumerate(column.categories)}
    codes = np.full(len(texts.texts), OTHER, code_type(len(column.categories)))
    is_free = column.kind == "text" and not column.is_boolean
    is_free = is_free and not (column.reading.recodes or column.reading.usual)
    is_free = is_free and column.name not in batch.origin.numbers_among_texts
    if is_free and len(codes) > _MANY_TEXTS and batch.column(column.name).dtype == pl.String:
        near, read = _could_match(texts.texts, column), column.reader()
        codes[near] = [code_of.get(read(text), OTHER) for text in texts.texts.filter(near)]
        return texts.spread(codes, MISSING), {}
    texts, spellings = _spellings(batch, texts, column)
    codes = np.array([code_of.get(text, OTHER) for text in spellings], codes.dtype)
    unseen: Counter[str] = Counter()
    is_reported = column.kind == "category" or column.reading.usual
    for place in np.flatnonzero(codes == OTHER).tolist() if is_reported else ():
        unseen[spellings[place]] += int(texts.counts[place])
    return texts.spread(codes, MISSING), dict(sorted(unseen.items()))


def _identities(batch: Cells, column: Column, known: dict[Any, int]) -> NDArray[Any]:
    """`known` gains a code for each new text, and for each way in which it is typed."""
    texts, spellings = _spellings(batch, texts_of(batch, column.name), column)
    codes = [known.setdefault((text, as_typed(text)), len(known)) for text in spellings]
    return texts.spread(np.array(codes, np.int32), MISSING)


def _could_match(values: pl.Series, column: Column) -> NDArray[Any]:
    """Spares Python the great many values of free text that are plainly none of the known ones."""
    known = [name_key(text) for text in ("", *column.categories, *column.reading.missing)]
    lower = values.str.strip_chars(SPACES).str.to_lowercase()
    is_simple = lower.str.contains(r"^[!-~]+(?: [!-~]+)*$") & ~lower.str.contains(r"[.,]0+$")
    return (lower.is_in(known) | ~is_simple).to_numpy()
