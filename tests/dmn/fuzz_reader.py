"""Coverage-guided fuzzing of FEEL and the DMN reader. It needs `pip install atheris`.

python -m tests.dmn.fuzz_reader -max_total_time=300
"""

import sys

import atheris

with atheris.instrument_imports(include=["rulegen.dmn"]):
    from rulegen import RulegenError
    from tests.dmn.models import decision, knowledge, literal, model, output, table, values

TYPES = {"n": "number", "s": "string", "b": "boolean", "d": "date", "u": "", "x_y": "number"}
OPERANDS = [
    *"nsbdu?E120",
    "x y",
    "null",
    "true",
    '"a"',
    '"b"',
    "u.v",
    'date("2024-01-01")',
    'duration("P2D")',
    'date and time("2024-01-01T00:00:00")',
    "1e308",
]
FORMS = [
    *(
        f"@ {sign} @"
        for sign in ["+", "-", "*", "/", "**", "=", "!=", "<", ">=", "and", "or", "in", ","]
    ),
    *("(@)", "-@", "< @", "not(@)", "f(@)", "min(@, @)", "[@..@)", "[@]", "(@).days", "@ @"),
    *("if @ then @ else @", "round half up(@, @)", "@ between @ and @"),
    *("decimal(@, @)", "modulo(@, @)", "contains(@, @)", "date(@)", "(@).year", "(@).years"),
    "years and months duration(@, @)",
]
POLICIES = [
    "UNIQUE",
    "ANY",
    "FIRST",
    "PRIORITY",
    "COLLECT",
    "COLLECT:SUM",
    "COLLECT:COUNT",
    "COLLECT:MIN",
]


def feel(data, depth=3):
    if not depth or data.ConsumeIntInRange(0, 2) < 2:
        return data.PickValueInList(OPERANDS)
    first, *rest = data.PickValueInList(FORMS).split("@")
    return first + "".join(feel(data, depth - 1) + piece for piece in rest)


def logic(data):
    if data.ConsumeBool():
        return literal(feel(data))
    outputs = [output(name, "2, 1, 0", data.PickValueInList(["", "0", '"a"'])) for name in "pq"]
    outputs = outputs[: data.ConsumeIntInRange(1, 2)]
    rows = (
        "|".join(feel(data) for _ in range(1 + len(outputs)))
        for _ in range(data.ConsumeIntInRange(0, 3))
    )
    return table(data.PickValueInList(POLICIES), feel(data), *rows, outputs=outputs)


def one_input(raw):
    """A model is refused with a message, or its rules print, read back and run."""
    data = atheris.FuzzedDataProvider(raw)
    first = decision("E", literal(feel(data, 1).replace("E", "n")))
    function = knowledge("f", "n", logic(data))
    document = model(first, function, decision("D", logic(data), "E"), **TYPES)
    try:
        values(document)
    except RulegenError as error:
        assert str(error).startswith("m.dmn: decision"), f"{error}\n{document}"
    except BaseException:
        print(document)
        raise


if __name__ == "__main__":
    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()
