"""Fields and the small elements that they are built of; inputs, read as the engine reads them."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement

from rulegen.exports.common import ExportError, blank_texts, missing_values, spellings_of
from rulegen.model.columns import Column

TYPES = {
    "number": {"optype": "continuous", "dataType": "double"},
    "date": {"optype": "ordinal", "dataType": "date"},
    "time": {"optype": "ordinal", "dataType": "time"},
    "boolean": {"optype": "categorical", "dataType": "boolean"},
    "text": {"optype": "categorical", "dataType": "string"},
    "category": {"optype": "categorical", "dataType": "string"},
}


class Fields:
    """Makes derived fields. No two fields in a document may share a name."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = set(taken)

    def name(self, wanted: str) -> str:
        name = wanted
        while name in self._taken:
            name = f"{wanted} {len(self._taken)}" if name == wanted else f"{name}_"
        self._taken.add(name)
        return name

    def derive(self, parent: Element, wanted: str, kind: str, expression: Element) -> str:
        name = self.name(wanted)
        SubElement(parent, "DerivedField", TYPES[kind], name=name).append(expression)
        return name


def apply(function: str, *arguments: Element) -> Element:
    """`if` with two arguments gives a missing value where its test fails."""
    element = Element("Apply", function=function)
    element.extend(arguments)
    return element


def apply_test(function: str, *arguments: Element) -> Element:
    """A comparison, which is false if an argument is missing."""
    element = apply(function, *arguments)
    element.set("mapMissingTo", "false")
    return element


def apply_if_known(function: str, *arguments: Element) -> Element:
    """Missing if an argument is. Most functions would raise, and `min` would pass over it."""
    tests = [apply("isNotMissing", part) for part in arguments if part.tag != "Constant"]
    if not tests:
        return apply(function, *arguments)
    is_known = tests[0] if len(tests) == 1 else apply("and", *tests)
    return apply("if", is_known, apply(function, *arguments))


def field(name: str) -> Element:
    return Element("FieldRef", field=name)


def constant(value: object, kind: str = "text") -> Element:
    element = Element("Constant", dataType=TYPES[kind]["dataType"])
    if value is None:
        element.attrib = {"missing": "true"}
    else:
        element.text = str(value)
    return element


def map_values(key: str, pairs: Iterable[tuple[str, str]]) -> Element:
    """The text that goes with the field's value, or missing."""
    element = Element("MapValues", outputColumn="value", dataType="string")
    SubElement(element, "FieldColumnPair", field=key, column="key")
    table = SubElement(element, "InlineTable")
    for pair in pairs:
        row = SubElement(table, "row")
        SubElement(row, "key").text, SubElement(row, "value").text = pair
    return element if len(table) else constant(None)


def declare(dictionary: Element, column: Column) -> None:
    if column.reading.recodes:
        raise ExportError(f"PMML has no form of READ values, which {column.name!r} uses")
    declared = SubElement(dictionary, "DataField", TYPES[column.kind], name=column.name)
    if column.is_numeric:
        texts = [*blank_texts(column), " ", *column.reading.missing, "NaN"]
        texts += [*map(str.upper, texts), *map(str.title, texts), *map(str, missing_values(column))]
        for marker in dict.fromkeys(texts):
            SubElement(declared, "Value", value=marker, property="missing")


def clean_input(dictionary: Element, fields: Fields, column: Column) -> str:
    """The name of a field with the category as the rules spell it, or else as it was given."""
    known, any_case, exact, numbers = spellings_of(column)

    def derive(what: str, expression: Element, kind: str = "text") -> str:
        return fields.derive(dictionary, f"{column.name} ({what})", kind, expression)

    text = derive("trimmed", apply_if_known("trimBlanks", field(column.name)))
    lowered = apply_if_known("lowercase", field(text))
    if numbers:  # a float arrives as text, so `2.0` cannot be told from the number
        padded = r"^(-?[0-9]+)\.0$" if column.is_verbatim else r"^(-?[0-9]+)\.0+$"
        lowered = apply_if_known("replace", lowered, constant(padded), constant("$1"))
    table = {repr(number).removesuffix(".0"): meant for number, meant in numbers.items()} | any_case
    table |= {"nan": None} if "nan" not in table and (numbers or not known) else {}
    key = derive("key", lowered)
    found = derive("found", map_values(key, ((k, meant) for k, meant in table.items() if meant)))
    is_filled = apply_test("isNotIn", field(key), *(constant(k) for k in table if not table[k]))

    value = field(text)
    if column.is_boolean:  # text that is no number is an error in a field of numbers
        message = apply_if_known(
            "concat", constant(f"{column.name} is not a boolean: "), field(text)
        )
        is_other = apply("and", is_filled, apply("isMissing", field(found)))
        refusal = derive("refused", apply("if", is_other, message), "number")
        value = apply("if", apply("isMissing", field(refusal)), value)
    value = apply("if", apply("isNotMissing", field(found)), field(found), value)
    value = apply("if", is_filled, value)
    for form, meant in (exact | ({one: one for one in known} if numbers else {})).items():
        if table.get(form.lower()) != meant or form in exact:
            value = apply(
                "if", apply_test("equal", field(text), constant(form)), constant(meant), value
            )
    return derive("clean", value)
