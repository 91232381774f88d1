"""What a score means: the probability that it stands for."""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np

from rulegen.analysis.check.calibration import rows_to_calibrate
from rulegen.data.cells import name_key
from rulegen.engine.table.running import step_values
from rulegen.language.printing.printer import format_formula
from rulegen.learner.points.smoothing import Rows
from rulegen.learner.start import defined_by
from rulegen.learner.sums import effective_weights
from rulegen.learner.task import Task
from rulegen.model.columns import Column
from rulegen.model.formulas import Call, Formula, Name
from rulegen.model.options import recorded_options
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Declaration, Let
from rulegen.plan.lowering import lower_rules
from rulegen.plan.scorecard import scorecard
from rulegen.support.diagnostics import RulegenError


class Scale(NamedTuple):
    even: float  # the score at which both classes are as likely
    per_logit: float  # the points that add 1 to the log-odds; negative if a low score is risky

    def log_odds(self, scores: Any) -> Any:
        return (scores - self.even) / self.per_logit

    def formula(self, score: str) -> Formula:
        """The probability of the positive class."""
        distance: Formula = Name(score)
        if self.even:
            distance = Call("-" if self.even > 0 else "+", (distance, abs(self.even)))
        against = Call("neg", (distance,)) if self.per_logit > 0 else distance
        exponent = Call("/", (against, abs(self.per_logit)))
        return Call("/", (1.0, Call("+", (1.0, Call("exp", (exponent,))))))


def round_scale(even: float, per_logit: float, digits: int = 3) -> Scale:
    """Both to the decimals that give `per_logit` so many digits."""
    places = digits - 1 - math.floor(math.log10(abs(per_logit)))
    return Scale(round(even, places) + 0.0, round(per_logit, places))


def credit_scale(score: float, odds: float, doubling: float) -> Scale:
    per_logit = -doubling / math.log(2)
    return round_scale(score + math.log(odds) * per_logit, per_logit, digits=5)


def calibrate_card(base: RuleBase, task: Task) -> tuple[RuleBase, str]:
    """The card with its probability fitted to the task's rows, or added; and a note of that."""
    if (card := scorecard(base)) is None:
        raise RulegenError("--calibrate is for a card: a sum of points, and a rule that cuts it")
    scores = step_values(lower_rules(base, [card.score]), task.table)[card.score]
    is_used = rows_to_calibrate(base, card, task.table) & ~np.isnan(scores)
    is_positive = task.labels[is_used] == task.class_code(card.positive)
    if is_positive.all() or not is_positive.any():
        raise RulegenError(f"--calibrate needs rows that are {card.positive!r}, and others")
    rows = Rows(is_positive.astype(float), effective_weights(task)[is_used])
    intercept, slope = rows.best_line(scores[is_used])
    if abs(slope) < 1e-9 or (slope > 0) != card.rises:
        raise RulegenError(
            f"on these rows {card.positive!r} is no likelier as {card.score!r} "
            f"{'rises' if card.rises else 'falls'}, so no probability fits it; use revise or learn"
        )
    scale = round_scale(-intercept / slope, 1 / slope)
    formula = scale.formula(card.score)
    statements = list(base.statements)
    if card.probability:
        let = replace(base.lets[card.probability], formula=formula)
        statements[statements.index(base.lets[card.probability])] = let
    else:
        let = Let(free_name([*base.columns, *task.table.columns], "probability", "risk"), formula)
        adding = (n for n, s in enumerate(statements) if card.score in defined_by(s))
        statements.insert(max(adding) + 1, let)
        place = next(n for n, s in enumerate(statements) if not isinstance(s, Declaration))
        statements.insert(place, Declaration(Column(let.name, "number"), "OUTPUT"))
    note = f"{let.name!r} is now {format_formula(formula)}"
    if asked := recorded_options(base).scale:  # which the file no longer keeps to
        odds, doubling = math.exp(-scale.log_odds(asked[0])), -scale.per_logit * math.log(2)
        note += (
            f", so {asked[0]:g} means odds of {odds:,.1f} to 1, "
            f"and {doubling:,.1f} more points double them"
        )
    return base.with_statements(statements), note


def free_name(taken: Iterable[str], *wanted: str) -> str:
    """A name that no column has, so that predictions can stand beside the table's own."""
    keys = set(map(name_key, taken))
    further = (f"{wanted[0]}_{number}" for number in count(2))
    return next(name for name in chain(wanted, further) if name not in keys)
