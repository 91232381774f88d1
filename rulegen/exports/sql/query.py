"""The SELECT: a table's own columns and the results, with the working columns left out."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from typing import assert_never

from rulegen.exports.common import ExportError, Result, units_text, unused_name
from rulegen.exports.sql.dialects import Dialect
from rulegen.exports.sql.syntax import indented, name_key, needs_quotes, nested, quoted
from rulegen.exports.sql.translation import Translation
from rulegen.plan.steps import FirstMatch, Plan, copied_by
from rulegen.support.display import printable

_LINE_BREAK = "\0"  # stands for one in a name, so that indenting the query leaves the name alone
_JSON_EACH_COLUMNS = (
    "key",
    "value",
    "type",
    "atom",
    "id",
    "parent",
    "fullkey",
    "path",
    "json",
    "root",
)

Columns = Mapping[str, str]  # the SQL, by name


class Query:
    def __init__(
        self, plan: Plan, dialect: Dialect, results: Sequence[Result], plain: bool = False
    ) -> None:
        self._dialect, self._plain = dialect, plain
        self._units = units_text(plan.inputs.values())
        _refuse_clashes([*plan.inputs, *(result.name for result in results)], dialect)
        cells = {name: self._cell(name) for name in plan.inputs}
        self._inputs = {self.name(name): sql for name, sql in cells.items()}
        translation = Translation(plan, dialect, cells, plain)
        self._results = {self.name(r.name): translation.result(r) for r in results}
        self._numbers = {self.name(r.name) for r in results if r.kind == "number"}
        goal = plan.steps.get(plan.goal) if plan.goal is not None else None
        chosen = translation.taken(goal) if isinstance(goal, FirstMatch) else None
        self._stages = _titled(translation, chosen)
        is_lookup = len(plan.results) == 1 and not plan.columns[plan.results[0]].is_numeric
        is_lookup &= goal is not None and not copied_by(goal)
        self._key = chosen if is_lookup else None  # the one column that every result follows from
        if len(self._stages) > dialect.most_stages:
            raise ExportError(
                f"this chain of conclusions needs {len(self._stages):,} stages, each built on the "
                f"last; the limit for {dialect.name} is {dialect.most_stages}. "
                "The Python export has none"
            )

    def name(self, name: str) -> str:
        return quoted(name, self._dialect).replace("\n", _LINE_BREAK)

    def _cell(self, name: str) -> str:
        is_bare = self._plain and not needs_quotes(name, self._dialect)
        is_bare &= self._dialect.layout != "JSON_EACH" or name.lower() not in _JSON_EACH_COLUMNS
        return name if is_bare else f"t.{self.name(name)}"

    def on_table(self, table: str, head: Sequence[str]) -> str:
        notes = [f"For {self._dialect.name}. A missing value is NULL, and fails every comparison."]
        if self._units:
            notes.append(f"The table must hold {self._units}.")
        if self._plain:
            notes.append(
                "The table must be typed and clean: nothing is trimmed, respelt or checked."
            )
        parts = _table_parts(table)
        select = self.select(".".join(map(self.name, parts)), parts)
        return commented([*head, *notes]) + finished(select)

    def select(self, source: str, taken: Sequence[str] = ()) -> str:
        """The query on a table or a subquery. It is yet to be `finished`."""
        if not self._stages:
            return f"{_columns(self._results, 't.*')}\nFROM {source} AS t"
        stages = {unused_name(title, taken): columns for title, columns in self._stages.items()}
        layout, results, last = self._dialect.layout, self._results, list(stages)[-1]
        match layout:
            case "EXCLUDE" | "EXCEPT":
                working = ", ".join(name for columns in stages.values() for name in columns)
                last = unused_name("decided", taken)
                ctes = self._ctes({**stages, last: results}, source)
                return f"{ctes}\nSELECT * {layout} ({working})\nFROM {last}"
            case "CROSS APPLY" | "CROSS JOIN LATERAL":
                joins = (f"{layout} {nested(_columns(c))} AS {t}" for t, c in stages.items())
                return "\n".join([_columns(results, "t.*"), f"FROM {source} AS t", *joins])
            case "LATERAL":
                # PostgreSQL caches a lateral join by each mention of an outer column, which would
                # take as long as the rules. So a first stage mentions each just once.
                ctes = self._ctes({unused_name("stored", taken): self._inputs, **stages})
                row = nested(f"{ctes}\n{_columns(results)}\nFROM {last} AS t")
                joined = f"{source} AS t\nCROSS JOIN LATERAL {row} AS decided"
                return f"SELECT t.*, decided.*\nFROM {joined}"
            case "JSON_EACH":
                packed, unpacked = self._through_json()
                row = nested(f"{self._ctes(stages)}\nSELECT {packed}\nFROM {last}")
                return (
                    f"{_columns(unpacked, 't.*')}\n"
                    "-- JSON_EACH serves as a lateral join, run for each row.\n"
                    f"FROM {source} AS t, JSON_EACH({row}) AS decided"
                )
            case _:
                assert_never(layout)

    def _through_json(self) -> tuple[str, Columns]:
        """What SQLite's inner query gives as its one value, and the results in terms of that."""
        results = self._results.items()
        if key := self._key:
            return key, {name: sql.replace(key, "decided.value", 1) for name, sql in results}
        exact = "JSON(NULLIF(QUOTE({}), 'NULL'))".format  # JSON would keep only 15 digits
        items = ",\n".join(exact(sql) if name in self._numbers else sql for name, sql in results)
        unpacked = {name: f"decided.value ->> {n}" for n, name in enumerate(self._results)}
        return f"JSON_ARRAY(JSON_ARRAY{nested(items)})", unpacked

    def _ctes(self, stages: Mapping[str, Columns], source: str | None = None) -> str:
        """With no source, they read the row `t` of the query around them."""
        ctes, alias = [], " AS t" * (source is not None or self._dialect.layout == "LATERAL")
        for title, columns in stages.items():
            select = (
                f"{_columns(columns, '*')}\nFROM {source}{alias}" if source else _columns(columns)
            )
            fence = f"\n{self._dialect.fence}" if self._dialect.fence else ""
            ctes.append(f"{title} AS {nested(select + fence)}")
            source = title
        return "WITH " + ",\n".join(ctes)


def commented(lines: Iterable[str]) -> str:
    """Spark and several clients would substitute a ${variable} even here."""
    return "".join(f"-- {printable(line).replace('${', '$ {')}\n" for line in lines)


def finished(sql: str) -> str:
    return sql.replace(_LINE_BREAK, "\n") + "\n"


def _titled(translation: Translation, chosen: str | None) -> dict[str, Columns]:
    plan, stages = translation.plan, translation.stages
    inputs = {stages.stage_of.get(translation.values[name], -1) for name in plan.inputs}
    cleaned = max(inputs, default=-1)
    titles = dict(enumerate(["trimmed", "padded"][: max(cleaned, 0)])) | {cleaned: "cleaned"}
    if chosen:
        titles[stages.stage_of[chosen]] = "chosen"
    return {titles.get(n, f"step_{n - cleaned}"): found for n, found in enumerate(stages.columns)}


def _columns(columns: Columns, *first: str) -> str:
    listed = [*first, *(f"{sql} AS {name}" for name, sql in columns.items())]
    return "SELECT\n" + indented(",\n".join(listed))


def _table_parts(table: str) -> list[str]:
    """`sales.loans` is in a schema; `"v1.2"` is one name."""
    try:
        return next(csv.reader([table], delimiter=".", strict=True)) or [""]
    except csv.Error:
        return [table]


def _refuse_clashes(names: Iterable[str], dialect: Dialect) -> None:
    seen: dict[str, str] = {}
    for name in names:
        if (other := seen.setdefault(name_key(name, dialect), name)) != name:
            raise ExportError(f"{dialect.name} cannot tell the column {other!r} from {name!r}")
