"""A plan's stages as projections on a DataFrame. Spark prunes those that nobody uses."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from pyspark.sql import DataFrame, types

from rulegen.exports.sql import syntax
from rulegen.exports.sql.dialects import DIALECTS
from rulegen.exports.sql.inputs import Cell
from rulegen.exports.sql.translation import Translation
from rulegen.model.columns import Column
from rulegen.model.values import SPACES
from rulegen.plan.steps import Plan
from rulegen.support.diagnostics import DataError, did_you_mean

# Nobody reads this SQL, so it can name every kind of space that the engine trims.
SPARK = replace(DIALECTS["spark"], trim=f"BTRIM({{0}}, '{SPACES}')")
literal = partial(syntax.literal, dialect=SPARK)

_TEXTS = (types.StringType, types.CharType, types.VarcharType, types.NullType)
_READABLE = {
    "number": (types.NumericType, types.BooleanType, *_TEXTS),
    "date": (types.DateType, types.TimestampType, types.TimestampNTZType, *_TEXTS),
    "time": (types.TimestampType, types.TimestampNTZType, *_TEXTS),
}


def array(items: Iterable[str]) -> str:
    return f"ARRAY({', '.join(items)})"


class Cells:
    """A DataFrame with its columns renamed by position, so that no user's name enters SQL."""

    def __init__(self, frame: DataFrame) -> None:
        if not isinstance(frame, DataFrame):
            raise DataError(f"expected a Spark DataFrame, not a {type(frame).__name__}")
        self.names = frame.columns
        self.types = {f"c{place}": field.dataType for place, field in enumerate(frame.schema)}
        self.frame = frame.toDF(*self.types)

    def cell(self, name: str) -> str:
        if name not in self.names:
            raise DataError(f"there is no column named {name!r}{did_you_mean(name, self.names)}")
        if self.names.count(name) > 1:
            raise DataError(f"there is more than one column named {name!r}")
        return f"c{self.names.index(name)}"

    def check_type(self, column: Column) -> str:
        """The cell, if Spark's type for it can be read as the rules' type."""
        dtype = self.types[cell := self.cell(column.name)]
        if not isinstance(dtype, _READABLE.get(column.kind, (types.AtomicType, types.NullType))):
            held = dtype.simpleString()
            raise DataError(f"the rules read {column.name!r} as {column.kind}, but it holds {held}")
        return cell

    def read(self, column: Column, sql: Translation) -> str:
        """A new working column with the cleaned values of one that is no input."""
        return sql.stages.add(
            column.name, Cell(column, self.check_type(column), sql.stages).cleaned()
        )

    def translation(self, plan: Plan) -> Translation:
        return Translation(
            plan, SPARK, {name: self.check_type(c) for name, c in plan.inputs.items()}
        )

    def project(self, sql: Translation) -> DataFrame:
        """The frame with all the working columns so far."""
        frame = self.frame
        for stage in sql.stages.columns:
            frame = frame.selectExpr("*", *(f"{value} AS {name}" for name, value in stage.items()))
        return frame
