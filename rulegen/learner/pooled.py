"""The default method: the pruned rules of several trees, of which those that pay are kept."""

import numpy as np

from rulegen.analysis.simplify.rules import simplify
from rulegen.learner.assembly import assemble_rules, measure_rules, number_rules, order_by_accuracy
from rulegen.learner.objective import Examples, in_runs
from rulegen.learner.prune.leaf_rules import prune_forest
from rulegen.learner.select.rounds import select_rules
from rulegen.learner.task import Task
from rulegen.learner.tree.bin_conditions import conditions_of
from rulegen.learner.tree.binning import byte_bins
from rulegen.learner.tree.forest import grow_trees
from rulegen.learner.tree.leaf_rules import convert_leaves
from rulegen.learner.workers import workers
from rulegen.model.conditions import Condition
from rulegen.model.rulebase import RuleBase


def learn_pooled(task: Task, examples: Examples) -> RuleBase:
    totals = np.bincount(examples.labels, examples.weights)
    commonest = int(totals.argmax())
    if not task.inputs or np.count_nonzero(totals) == 1:
        return finish_rules(task, [], commonest)
    examples, random = in_runs(examples), np.random.default_rng(task.options.seed)
    with workers(task.options.threads, task.table.height * len(task.inputs)) as each:
        task.progress("binning the columns")
        bins, scales = byte_bins(task, each)
        # 1. Grow several trees, each with some rows held out.
        forest = grow_trees(task, bins, examples, random, each)
        # 2. Convert each leaf to a rule.
        leaves = [convert_leaves(bins, tree, forest.min_leaf) for tree in forest.trees]
        # 3. Prune each rule: drop preconditions by its accuracy on its tree's held-out rows.
        task.progress("pruning the rules")
        candidates = prune_forest(task, bins, forest, leaves, each)
        # 4. Select the rules that pay for their size.
        _, solution = select_rules(task, bins, examples, forest, candidates, random, each)
    # 5. Order them by their accuracy on all the rows.
    task.progress("measuring the rules")
    chosen, default, all_matter = solution
    rules = list(zip(conditions_of(chosen, scales), chosen.labels.tolist(), strict=True))
    return finish_rules(task, rules, default if rules else commonest, all_matter)


def finish_rules(
    task: Task, rules: list[tuple[Condition, int]], default: int, all_matter: bool = False
) -> RuleBase:
    """Order the rules by accuracy, without any that are redundant.

    Selection may have seen only a sample, so the figures on all rows have the last word. A new
    order may make a rule redundant, whose going changes the figures, so this repeats until it
    settles. `all_matter` says that none is redundant in the given order.
    """
    codes = {name: code for code, name in enumerate(task.target.categories)}
    while True:
        base = number_rules(assemble_rules(task, rules, default))
        if not all_matter:
            base = number_rules(simplify(base))
        base, all_matter = measure_rules(base, task), False
        final = tuple(
            rule
            for rule in order_by_accuracy(base).rules
            if rule.measures and (rule.measures.matched or 0) >= task.options.min_matched
        )
        if final == base.rules:
            return base
        rules = [(rule.condition, codes[str(rule.outcome)]) for rule in final]
