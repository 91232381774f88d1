"""Whether the rules are any good: by their own aim against a constant, and rule by rule."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, TypeAlias

from rulegen.engine.metrics.baseline import Contest, against_a_constant, against_a_number
from rulegen.engine.metrics.figures import Evaluation, RuleScore
from rulegen.engine.metrics.quantities import QuantityEvaluation
from rulegen.engine.metrics.ranking import mean_auc
from rulegen.engine.metrics.results import Share
from rulegen.support.display import percent

# "met" and "missed" are for rules that beat guessing, and whose file names a recall or a rate.
# "traded": not clearly more accurate, but clearly better than guessing in another way.
Grade: TypeAlias = Literal["met", "missed", "better", "slight", "traded", "unclear", "worse"]

_WEAKEST_SHOWN = 3
_SLIGHT = 0.2  # of the baseline's error: removing less is a small gain, however sure it is
_BY_LUCK = 0.025  # on one side, which is 95% confidence on two
_RIVALS = {
    "accuracy": "always giving the commonest class",
    "cost": "always giving the cheapest answer",
    "balanced accuracy": "guessing, when every class counts alike",
    "detection": "guessing",
    "absolute error": "always giving the median",
    "squared error": "always giving the mean",
}
_HEADLINES = {  # the best grade first
    "better": "The rules do clearly better than {}.",
    "slight": "The rules do only a little better than {}.",
    "unclear": "On these rows, it is not clear that the rules do better than {}.",
    "worse": "The rules do no better than {}.",
}


class Verdict(NamedTuple):
    grade: Grade
    headline: str
    contest: Contest
    sought: str | None = None  # the class that the rules aim at, or else the rarest
    auc: Share | None = None  # of a card


def verdict(
    evaluation: Evaluation | QuantityEvaluation, folds: Sequence[Evaluation] = ()
) -> Verdict:
    """`folds` are those that it adds up, whose scores do not compare with each other."""
    if isinstance(evaluation, QuantityEvaluation):
        # Where most values are 0, even the true means are further off on average than 0 is.
        by_median, by_mean = map(_judge, against_a_number(evaluation))
        return min(by_median, by_mean, key=lambda found: list(_HEADLINES).index(found.grade))
    amounts, positive = +evaluation.label_amounts, evaluation.aim.positive
    rarest = min(
        reversed([c for c in evaluation.per_class if c in amounts]),
        key=amounts.__getitem__,
        default=None,
    )
    found = _judge(against_a_constant(evaluation))
    rankings = (fold.ranking for fold in folds or [evaluation])
    auc = mean_auc([ranking for ranking in rankings if ranking and ranking.cut])
    found = found._replace(sought=positive if positive in amounts else rarest, auc=auc)
    for _, _, is_met in evaluation.aims():
        if is_met is not None:
            return _judge_aim(found, is_met)
    is_not_more_accurate = found.contest.measure == "accuracy" and found.grade in (
        "unclear",
        "worse",
    )
    if is_not_more_accurate and (merit := _other_merit(evaluation, str(found.sought), auc)):
        how = "less" if found.contest.loss > found.contest.rival_loss else "not clearly more"
        headline = f"{merit} {how} accurate than {_RIVALS['accuracy']}."
        return found._replace(grade="traded", headline=headline)
    return found


def _judge(contest: Contest) -> Verdict:
    grade: Grade = "better"
    if contest.loss >= contest.rival_loss:
        grade = "worse"
    elif contest.luck > _BY_LUCK:
        grade = "unclear"
    elif contest.loss > (1 - _SLIGHT) * contest.rival_loss:
        grade = "slight"
    return Verdict(grade, _HEADLINES[grade].format(_RIVALS[contest.measure]), contest)


def _judge_aim(found: Verdict, is_met: bool) -> Verdict:
    if found.grade in ("unclear", "worse"):
        start = "meet their aim, but" if is_met else "miss their aim on these rows, and"
        end = "do no better" if found.grade == "worse" else "are not clearly better"
        return found._replace(headline=f"The rules {start} {end} than guessing.")
    gain = f"do {'clearly' if found.grade == 'better' else 'a little'} better than guessing"
    if is_met:
        return found._replace(grade="met", headline=f"The rules meet their aim, and {gain}.")
    headline = f"The rules {gain}, but miss their aim on these rows."
    return found._replace(grade="missed", headline=headline)


def _other_merit(evaluation: Evaluation, sought: str, auc: Share | None) -> str | None:
    """The start of a headline for rules that are of use though accuracy does not show it."""
    if auc and auc.interval[0] > 0.5:
        return "The score ranks the rows clearly better than chance, but at its threshold it is"
    balanced = replace(evaluation, aim=replace(evaluation.aim, balance=True))
    if against_a_constant(balanced).luck <= _BY_LUCK:
        recall = percent(evaluation.per_class[sought].recall)
        return f"The rules find {recall} of “{sought}”, but are"
    return None


def weakest_rules(evaluation: Evaluation) -> list[RuleScore]:
    """Those that are surest to be often wrong, and then the one that makes the most errors."""
    judged = [rule for rule in evaluation.rules if rule.outcome not in evaluation.set_aside]
    # Not the evaluation's accuracy, which undecided rows may pull below that of every rule.
    right, decided = sum(r.share.part for r in judged), sum(r.share.whole for r in judged)
    erring = [rule for rule in judged if rule.share.part < rule.share.whole and rule.errors]
    erring.sort(key=lambda rule: rule.share.interval[1])
    below_par = [rule for rule in erring if (rule.accuracy or 0) < right / decided]
    costliest = sorted(erring, key=lambda rule: rule.share.part - rule.share.whole)[:1]
    return list(dict.fromkeys([*below_par[:_WEAKEST_SHOWN], *costliest]))
