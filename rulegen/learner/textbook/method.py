"""Rule post-pruning on one tree, with nothing added (Mitchell, Machine Learning, 1997, 3.7.1.2).

Grow an ID3 tree on some rows, write a rule for each leaf, drop preconditions by accuracy on the
other rows, and order the rules by that accuracy.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rulegen.analysis.simplify.redundancy import unreachable_rules
from rulegen.engine.metrics.brackets import measure_brackets, with_accuracies
from rulegen.engine.table.running import branches_taken
from rulegen.language.printing.printer import format_conclusion, format_condition
from rulegen.learner import tuning
from rulegen.learner.assembly import assemble_rules, number_rules, table_of
from rulegen.learner.holdout import validation_rows
from rulegen.learner.objective import Examples
from rulegen.learner.prune.written_rules import Score, parts_to_drop, prune_written_rules
from rulegen.learner.task import Task
from rulegen.learner.textbook.id3 import BY_COIN, TrainingSet, criterion_code, grow_id3
from rulegen.learner.textbook.model import majority
from rulegen.learner.textbook.outline import counts_text, tree_text
from rulegen.learner.textbook.paths import leaf_rules
from rulegen.learner.textbook.trace import passages
from rulegen.learner.tree.nodes import Growth
from rulegen.model.conditions import Condition
from rulegen.model.rulebase import RuleBase, Vocabulary
from rulegen.plan.lowering import lower_rules
from rulegen.support.arrays import Array
from rulegen.support.display import and_text, counted, text_table

Trace = Callable[[str], None]

_ROWS_LISTED, _LEAVES_LISTED = 40, 8


class _Rule(NamedTuple):
    leaf: int  # counted from 1, in the tree's reading order
    condition: Condition
    label: int
    score: Score


def learn_textbook(
    task: Task, examples: Examples, weighted: bool, trace: Trace | None, note: Trace | None
) -> RuleBase:
    """`trace` gets the working, a passage at a time, and `note` what the summary should say."""
    random = np.random.default_rng(task.options.seed)
    is_held = validation_rows(task, 1, tuning.TEXTBOOK_FOLDS, random)[0]
    growing, validation = (examples.take(is_held[examples.rows] == held) for held in (False, True))
    _say(trace, "1. Divide the rows", _division_text(task, is_held, weighted))
    task.progress("growing the tree")
    leaves = _grow_and_convert(task, growing, trace, note) if len(growing.rows) else []
    task.progress(f"pruning {counted(len(leaves), 'rule')}")
    rules = _prune_leaves(task, leaves, validation, trace)
    task.progress("ordering and measuring the rules")
    _say(trace, "4. Order the rules by validation accuracy")
    rules = _drop_rare(task, sorted(rules, key=lambda rule: rule.score.rank), trace)
    rules = _keep_most_useful(task, _drop_unreachable(task, rules, trace, note), examples, trace)

    totals = np.bincount(examples.labels, examples.weights, task.n_classes)
    left_over = _weigh_decided(task, rules, examples)[-1]
    default = int(majority(left_over if left_over.any() else totals))
    if trace:
        _say(trace, *_order_passages(task, rules, default, left_over))
    reaching = _weigh_decided(task, rules, validation)[-1]
    scores = [*(rule.score for rule in rules), Score(reaching[default], reaching.sum())]
    base = measure_brackets(number_rules(_base(task, rules, default)), task.table, task.row_weights)
    return with_accuracies(base, (score.accuracy for score in scores))


def _grow_and_convert(
    task: Task, growing: Examples, trace: Trace | None, note: Trace | None
) -> list[tuple[Condition, int]]:
    lightest = max(float(growing.weights.min()), tuning.LIGHTEST_ROW)
    growth = Growth(
        criterion_code(task.options.criterion), min_errors=Growth().min_errors * lightest
    )
    training = TrainingSet(
        table_of(task, growing),
        task.inputs,
        task.target,
        growing.weights,
        growth,
        task.options.seed,
    )
    tree = grow_id3(training)
    if note and tree.coin_seed is not None:
        note(BY_COIN)
    if trace:
        _say(trace, "2. Grow the tree", *passages(tree, training), tree_text(tree))
    return leaf_rules(tree)


def _prune_leaves(
    task: Task, leaves: list[tuple[Condition, int]], validation: Examples, trace: Trace | None
) -> list[_Rule]:
    """Of rules that come out alike, the first is kept."""
    _say(trace, "3. Write a rule for each leaf, and prune it by its validation accuracy")
    distinct: dict[object, _Rule] = {}
    found = prune_written_rules(leaves, task.table, validation, task.options.max_conditions)
    for leaf, ((_, label), pruned) in enumerate(zip(leaves, found, strict=True), 1):
        if trace:
            working = pruned.working(_conclusion(task, label), _vocabulary(task))
            _say(trace, f"Leaf {leaf}\n{working}")
        rule = _Rule(leaf, pruned.after(), label, pruned.score())
        first = distinct.setdefault((frozenset(parts_to_drop(rule.condition)), label), rule)
        if first is not rule:
            _say(trace, f"Leaf {leaf} now has the same rule as leaf {first.leaf}, and goes.")
    return list(distinct.values())


def _drop_rare(task: Task, rules: list[_Rule], trace: Trace | None) -> list[_Rule]:
    least = task.options.min_matched
    # A rule that matches a validation row is known to match one row.
    doubted = [rule for rule in rules if least > 1 or not rule.score.matched] if least else []
    counted_rules = measure_brackets(_base(task, doubted, 0), task.table).rules
    rare = {
        rule.leaf
        for rule, found in zip(doubted, counted_rules, strict=True)
        if found.measures and (found.measures.matched or 0) < least
    }
    why = f"for matching fewer than {counted(least, 'row')} (min_matched)"
    return _without(rules, rare, why, trace)


def _drop_unreachable(
    task: Task, rules: list[_Rule], trace: Trace | None, note: Trace | None
) -> list[_Rule]:
    """Pruning widens rules, so that earlier ones may take every record of a later one."""
    unreachable = unreachable_rules(_base(task, rules, 0))
    if unreachable and trace:
        lines = [
            (
                f"  leaf {rules[place].leaf}",
                f"after {_leaves_text(rules, earlier)}",
                _rule_text(task, rules[place]),
            )
            for place, earlier in unreachable.items()
        ]
        _say(trace, f"Left out, since they could never fire:\n{text_table(lines, left=3)}")
    if unreachable and note:
        number, leaves = counted(len(unreachable), "rule"), _leaves_text(rules, unreachable)
        note(f"left out {number} that could never fire: {leaves} in the trace")
    return [rule for place, rule in enumerate(rules) if place not in unreachable]


def _leaves_text(rules: list[_Rule], places: Iterable[int]) -> str:
    leaves = [str(leaf) for leaf in sorted(rules[place].leaf for place in places)]
    if not leaves:
        return "many others"
    return f"{'leaves' if leaves[1:] else 'leaf'} {and_text(leaves, _LEAVES_LISTED)}"


def _keep_most_useful(
    task: Task, rules: list[_Rule], examples: Examples, trace: Trace | None
) -> list[_Rule]:
    most = task.options.max_rules
    if most is None or len(rules) <= most:
        return rules
    # A rule's worth is what it puts right, less what the commonest class would have had right.
    commonest = majority(np.bincount(examples.labels, examples.weights))
    decided = _weigh_decided(task, rules, examples)[:-1]
    right = decided[np.arange(len(rules)), [rule.label for rule in rules]]
    spare = np.lexsort((-right, decided[:, commonest] - right))[most:]
    surplus = {rules[place].leaf for place in spare}
    return _without(rules, surplus, "for putting the fewest rows right (max_rules)", trace)


def _without(rules: list[_Rule], leaves: set[int], why: str, trace: Trace | None) -> list[_Rule]:
    if leaves:
        which = "rule of leaf" if len(leaves) == 1 else "rules of leaves"
        _say(trace, f"Left out {why}: the {which} {', '.join(map(str, sorted(leaves)))}.")
    return [rule for rule in rules if rule.leaf not in leaves]


def _base(task: Task, rules: Sequence[_Rule], default: int) -> RuleBase:
    return assemble_rules(task, ((rule.condition, rule.label) for rule in rules), default)


def _weigh_decided(task: Task, rules: Sequence[_Rule], examples: Examples) -> Array:
    """[rules and then the default, classes]: the weight of the examples that each decides."""
    base, decided = _base(task, rules, 0), np.zeros((len(rules) + 1, task.n_classes))
    taken = branches_taken(lower_rules(base), table_of(task, examples))[base.goal]
    np.add.at(decided, (taken, examples.labels), examples.weights)
    return decided


def _say(trace: Trace | None, *texts: str) -> None:
    if trace:
        for text in texts:
            trace(f"{text}\n")


def _vocabulary(task: Task) -> Vocabulary:
    return Vocabulary({column.name for column in task.inputs if not column.is_numeric})


def _conclusion(task: Task, label: int) -> str:
    return format_conclusion(task.target.name, task.target.categories[label])


def _rule_text(task: Task, rule: _Rule) -> str:
    condition = format_condition(rule.condition, _vocabulary(task))
    return f"IF {condition} THEN {_conclusion(task, rule.label)}"


def _division_text(task: Task, is_held: Array, weighted: bool) -> str:
    held = np.flatnonzero(is_held) + 1
    text = f"{counted(len(is_held) - len(held), 'row')} to grow on, {len(held):,} to validate"
    if task.for_validation is None and len(held) <= _ROWS_LISTED:
        text += f" (rows {', '.join(map(str, held))})"
    return text + ("\nCounts are sums of weights, whose mean is 1." if weighted else "")


def _order_passages(
    task: Task, rules: list[_Rule], default: int, left_over: Array
) -> Iterator[str]:
    numbers = (f"r{number}" for number in range(1, len(rules) + 1))
    lines = [
        (next(numbers), f"leaf {rule.leaf}", rule.score, _rule_text(task, rule)) for rule in rules
    ]
    if lines:
        yield text_table(lines, left=4)
    counts = counts_text(task.target.categories, left_over.tolist())
    among = f"of the rows that no rule matches, {counts}" if left_over.any() else "of all rows"
    yield f"DEFAULT {_conclusion(task, default)}, the commonest class {among}"
