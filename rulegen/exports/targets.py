"""Where rules can be exported to, and the settings that each target takes.

A new target needs a line in `FORMATS`, a case in `Target._write` and, to be verified, a runner in
`verify.running`. Writers are imported on use, so that none pays for another's libraries.
"""

import re
from dataclasses import dataclass, fields, replace
from hashlib import sha256
from pathlib import PurePath
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

from rulegen.exports.common import ExportError, Result, results_of
from rulegen.model.columns import Column, Kind
from rulegen.model.rulebase import RuleBase
from rulegen.plan.lowering import lower_rules
from rulegen.support.diagnostics import did_you_mean
from rulegen.support.display import and_text

if TYPE_CHECKING:
    from rulegen.exports.sql.dialects import Dialect
    from rulegen.exports.sql.query import Query

FormatName = Literal["sql", "python", "pmml", "dmn", "json", "yaml", "svg"]


class Format(NamedTuple):
    settings: tuple[str, ...] = ()
    roles: tuple[str, ...] = ("prediction", "rule", "reason", "confidence", "output rule")
    typed: tuple[str, ...] = ()  # the kinds of input that it takes only as typed values


FORMATS: dict[FormatName, Format] = {
    "sql": Format(("dialect", "table", "prefix", "plain", "exact_names")),
    "python": Format(),
    "pmml": Format(("prefix",), ("prediction", "rule", "reason"), ("date", "time")),
    "dmn": Format(roles=("prediction",), typed=get_args(Kind)),
    "json": Format(),
    "yaml": Format(),
    "svg": Format(),
}
TARGETS = tuple(FORMATS)
DEFAULT_DIALECT = "sqlite"
DEFAULT_TABLE = "data"
_STAMP = "Written by rulegen export"  # by which -o knows that it may replace a file
_SEALED_STAMP = re.compile(rf"{_STAMP} \(checksum \w+\)")


def seal(text: str) -> str:
    """The text with its own checksum after its stamp. Git may change line ends, so none count."""
    checksum = sha256(text.replace("\r", "").encode(errors="surrogatepass")).hexdigest()[:8]
    return text.replace(_STAMP, f"{_STAMP} (checksum {checksum})", 1)


def is_unedited(text: str) -> bool:
    """Whether this is an export, just as it was written."""
    return _STAMP in text and seal(_SEALED_STAMP.sub(_STAMP, text, 1)) == text


class RuleFile(NamedTuple):
    """What an export names at its head."""

    path: str
    sha256: str

    @property
    def name(self) -> str:
        return PurePath(self.path).name

    @property
    def head(self) -> list[str]:
        return [f"{_STAMP}. The rules are those of {self.name}", f"with SHA-256 {self.sha256}."]


@dataclass(frozen=True)
class Target:
    to: FormatName
    dialect: str | None = None
    table: str | None = None
    prefix: str | None = None
    plain: bool = False
    exact_names: bool = False

    def __post_init__(self) -> None:
        if self.to not in FORMATS:
            hint = did_you_mean(str(self.to), TARGETS) or f"; choose from {', '.join(TARGETS)}"
            raise ExportError(f"cannot export to {self.to!r}{hint}")
        for field in fields(self)[1:]:
            takers = [to for to, known in FORMATS.items() if field.name in known.settings]
            if getattr(self, field.name) != field.default and self.to not in takers:
                raise ExportError(f"{field.name} applies to {and_text(takers)}, not to {self.to}")

    @property
    def name(self) -> str:
        """The format, or for SQL the dialect."""
        return self.sql_dialect.name if self.to == "sql" else self.to

    @property
    def sql_dialect(self) -> "Dialect":
        from rulegen.exports.sql.dialects import dialect_named

        dialect = dialect_named(self.dialect or DEFAULT_DIALECT)
        return replace(dialect, upper_names=False) if self.exact_names else dialect

    def reads_text(self, column: Column) -> bool:
        """Whether the export takes this input however it is stored, as the engine does."""
        return not self.plain and column.kind not in FORMATS[self.to].typed

    def results(self, base: RuleBase) -> list[Result]:
        """What the export gives. Where results stand beside inputs, their names must differ."""
        plan, known = lower_rules(base), FORMATS[self.to]
        taken = base.columns.keys() - base.lists if "prefix" in known.settings else set()
        if self.to == "pmml" and plan.goal is not None:  # which is a field too
            taken.add(plan.goal)
        return results_of(plan, known.roles, taken, self.prefix or "")

    def query(self, base: RuleBase) -> "Query":
        from rulegen.exports.sql.query import Query

        return Query(lower_rules(base), self.sql_dialect, self.results(base), self.plain)

    def write(self, base: RuleBase, source: RuleFile | None = None) -> str:
        text = self._write(base, source)
        return seal(text) if source else text

    def _write(self, base: RuleBase, source: RuleFile | None) -> str:
        head = source.head if source else []
        # What loads as rules may be replaced only by an export of the same file.
        stamp = f"{_STAMP} from {source.name}" if source else None
        match self.to:
            case "sql":
                table = DEFAULT_TABLE if self.table is None else self.table
                return self.query(base).on_table(table, head)
            case "python":
                from rulegen.exports.python import to_python

                return to_python(base, head)
            case "pmml":
                from rulegen.exports.pmml.document import to_pmml

                return to_pmml(lower_rules(base), self.results(base), head)
            case "dmn":
                from rulegen.exports.dmn import to_dmn

                return to_dmn(lower_rules(base), " ".join(filter(None, [stamp, *head[1:]])))
            case "svg":
                from rulegen.exports.diagram.flow import to_svg

                return to_svg(base)
            case _:
                from rulegen.exports.documents import to_json, to_yaml

                return (to_json if self.to == "json" else to_yaml)(base, stamp)
