"""Loading 450 measured rules and deciding once, against other installed versions of rulegen.

Each version runs in a process of its own, in turns, on the same text. The brackets are in the form
that every release reads.
"""

import argparse
import subprocess
import sys
import tempfile
from random import Random

from benchmarks.timing import duration, machine, markdown_table

RULES, CONDITIONS, INPUTS, TURNS = 450, 6, 16, 3
CLASSES = "ABCDEFGH"
TIMER = f"""
import sys, time, rulegen
text, record = sys.stdin.read(), {{f"x{{n}}": 3 for n in range({INPUTS})}}
times = []
for _ in range(6):
    start = time.process_time()
    rulegen.parse(text).decide(record)
    times.append(time.process_time() - start)
print(min(times))
"""


def write_rules() -> str:
    random = Random(0)
    lines = [f"TARGET y: {{{', '.join(CLASSES)}}}", *(f"INPUT x{n}: number" for n in range(INPUTS))]
    for number in range(1, RULES + 1):
        own, other = random.sample(CLASSES, 2)
        tests = (
            f"x{n} {random.choice(['<=', '>'])} {random.randrange(16)}"
            for n in random.sample(range(INPUTS), CONDITIONS)
        )
        lines += [
            f"RULE r{number}: IF {' AND '.join(tests)} THEN y = {own}",
            "  [accuracy 0.9512, matched 41, correct 39, decided 30, "
            f'classes {{{own}: 28, {other}: 2}}, stamp "a3f901"]',
        ]
    return "\n".join([*lines, "DEFAULT y = A"])


def time_once(python: str, text: str) -> float:
    """In an empty folder, so that this checkout does not stand in for the installed version."""
    with tempfile.TemporaryDirectory() as folder:
        done = subprocess.run(
            [python, "-c", TIMER],
            input=text,
            cwd=folder,
            text=True,
            capture_output=True,
            check=True,
        )
    return float(done.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("others", nargs="*", metavar="PYTHON", help="one that has another version")
    pythons, text = [sys.executable, *parser.parse_args().others], write_rules()
    turns = [[time_once(python, text) for python in pythons] for _ in range(TURNS)]
    best = [min(times) for times in zip(*turns, strict=True)]
    rows = [(p, duration(t), f"{t / best[0]:.2f}×") for p, t in zip(pythons, best, strict=True)]
    print(machine(), markdown_table(("Python", "CPU time", "Against this"), rows), sep="\n\n")


if __name__ == "__main__":
    main()
