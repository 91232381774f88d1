"""How often each input and cut returns when the rules are learned from other samples."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rulegen.learner.holdout import can_be_divided, random_half
from rulegen.learner.task import Task, no_progress
from rulegen.model.conditions import each_name_test, names_in, values_in
from rulegen.model.rulebase import RuleBase
from rulegen.model.values import spelling

_CUTS_SHOWN = 4


class InputStability(NamedTuple):
    input: str
    is_used: bool  # by the rules that were written
    share: float  # of the samples whose rules use it
    cuts: dict[str, float]  # the same for each cut, the commonest first


class Stability(NamedTuple):
    samples: int
    inputs: list[InputStability]

    def to_dict(self) -> dict[str, Any]:
        return {"samples": self.samples, "inputs": [found._asdict() for found in self.inputs]}

    def lines(self) -> list[str]:
        lines = [
            f"how often each input and cut returns, in {self.samples} random halves of the rows"
        ]
        for name, is_used, share, cuts in self.inputs:
            shown = [f"{cut} ({cuts[cut]:.0%})" for cut in list(cuts)[:_CUTS_SHOWN]]
            text = f"{share:4.0%} {name}{'' if is_used else ' (not in these rules)'}"
            lines.append(f"{text}, cut at {', '.join(shown)}" if shown else text)
        return lines


def measure_stability(
    task: Task, base: RuleBase, n_samples: int, learn: Callable[[Task], RuleBase]
) -> Stability | None:
    """Halves vary as bootstrap samples do, but copy no row (Meinshausen and Bühlmann, 2010)."""
    if task.options.method == "points":  # an aim only moves the threshold, at some expense
        task = replace(task, options=replace(task.options, min_recall={}, max_rate={}, cost={}))
    inputs, cuts, done = Counter[str](), defaultdict[str, Counter[str]](Counter), 0
    for number in range(1, n_samples + 1):
        task.progress(f"checking stability ({number} of {n_samples})")
        random = np.random.default_rng([task.options.seed, number, 2])
        half = task.take(np.flatnonzero(random_half(task, random)))
        if can_be_divided(half):
            found = _cuts_by_input(learn(replace(half, progress=no_progress)), task)
            inputs.update(found.keys())
            for name, values in found.items():
                cuts[name].update(sorted(values))
            done += 1
    if not done:
        return None
    learned = _cuts_by_input(base, task)
    used = {name for rule in base.rules for name in names_in(rule.condition)}  # pinned ones too
    names = sorted(inputs.keys() | learned.keys(), key=lambda name: (-inputs[name], name))
    shares = {name: {cut: n / done for cut, n in cuts[name].most_common()} for name in names}
    return Stability(
        done, [InputStability(n, n in used, inputs[n] / done, shares[n]) for n in names]
    )


def _cuts_by_input(base: RuleBase, task: Task) -> dict[str, set[str]]:
    columns, found = (
        {column.name: column for column in task.inputs},
        defaultdict[str, set[str]](set),
    )
    for test in (
        t for rule in base.rules if not rule.pinned for t in each_name_test(rule.condition)
    ):
        if column := columns.get(test.name):
            codes = task.options.special.get(test.name, ())
            cuts = (v for v in values_in(test) if column.is_ordered and v not in codes)
            found[test.name].update(map(spelling, cuts))
    return found
