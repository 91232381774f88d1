"""Choosing, from rules in a fixed order, those that pay for their size.

The search lowers `weight of misclassified rows + price of the chosen rules` by adding a rule and
dropping those that it makes unprofitable. Rules are bitsets here, so any rule can take part.
"""

from typing import NamedTuple

import numpy as np

from rulegen.learner.bits import at, integer, popcount
from rulegen.learner.tree.covers import Covers, Words
from rulegen.support.arrays import Array
from rulegen.support.jit import inner, kernel, outlined

NO_LIMIT = 1 << 30
_TIE = 1e-7
_STACK_HEIGHT = 120  # chosen rules that may touch one word, besides those paid to stay
_RULE, _BITS, _FIRST = range(3)
_HEIGHT, _RIGHT, _RIGHT_WITHOUT = range(3)


class Pool(NamedTuple):
    """Candidate rules, in the order in which they would stand in the list."""

    covers: Covers
    labels: Array  # int32[rules]
    prices: Array  # float64[rules]


class Selection(NamedTuple):
    chosen: Array  # places in the pool, rising
    default: int
    errors: float
    cost: float  # the errors and the prices of the chosen rules
    all_matter: bool  # whether dropping any one of them would add errors


class _List(NamedTuple):
    """The list being built."""

    default: int
    chosen: Array
    # For each word, the chosen rules that touch it, in order: the rule, its rows there, and
    # those of them for which it is the first.
    stacks: Array
    # For each word: the height of its stack, the rows that are decided rightly, and those that
    # would be if their first rule went.
    states: Array
    worth: Array  # for each chosen rule, the errors that dropping it would add
    relief: Array  # how much of that worth the rule being scored takes over
    touched: Array  # the rules that have some relief
    is_touched: Array
    promise: Array  # what adding each rule was last found to be worth


def select(
    pool: Pool, words: Words, default: int, start: Array, max_rules: int, passes: int
) -> Selection:
    """Improve on the rules `start` until no move helps, or for so many passes over the pool."""
    n_rules, n_words = len(pool.labels), len(words.used)
    height = _STACK_HEIGHT + int(np.count_nonzero(pool.prices[start] < 0))
    state = _List(
        default,
        np.zeros(n_rules, np.bool_),
        np.empty((n_words, min(height, n_rules), 3), np.int64),
        np.zeros((n_words, 3), np.int64),
        np.zeros(n_rules),
        np.zeros(n_rules),
        np.empty(n_rules, np.int64),
        np.zeros(n_rules, np.bool_),
        np.zeros(n_rules),
    )
    _search(pool, words, state, start, max_rules, passes)
    wrong = words.used & ~state.states[:, _RIGHT]
    errors = float((words.weights * np.bitwise_count(wrong.view(np.uint64))).sum())
    chosen = np.flatnonzero(state.chosen)
    cost = errors + float(pool.prices[chosen].sum())
    return Selection(chosen, default, errors, cost, bool((state.worth[chosen] > _TIE).all()))


@kernel
def _search(
    pool: Pool, words: Words, state: _List, start: Array, max_rules: int, passes: int
) -> None:
    """Fill `state.chosen`."""
    n_rules, promise, size = len(pool.labels), state.promise, 0
    for word in range(len(words.used)):
        _settle(pool, words, state, word)
    for rule in start:
        if _has_room(pool, state, rule):
            _toggle(pool, words, state, rule)
            size += 1
    for _ in range(passes):
        while size:
            worst, margin = _least_profitable(pool, state)
            if margin > _TIE and size <= max_rules:
                break
            _toggle(pool, words, state, worst)
            size -= 1
        # Best first, in bands: a stale promise is checked when its band is reached. A rule
        # that would add errors is not looked at again.
        bar, moved = -np.inf, False
        while True:
            top = 0.0
            for rule in range(n_rules):
                if state.chosen[rule] or promise[rule] < max(bar, -pool.prices[rule]):
                    continue
                promise[rule], n_touched = _score(pool, words, state, rule, size >= max_rules)
                if promise[rule] >= bar > 0:
                    kept, size = _try(pool, words, state, rule, n_touched, size, max_rules)
                    promise[rule], moved = 0.0, moved or kept
            for rule in range(n_rules):
                top = max(top, promise[rule])
            if top <= _TIE:
                break
            bar = 0.8 * top
        if not moved:
            break


@outlined
def _least_profitable(pool: Pool, state: _List) -> tuple[int, float]:
    worst, margin = 0, np.inf
    for rule in range(len(pool.labels)):
        if state.chosen[rule] and state.worth[rule] - pool.prices[rule] < margin:
            worst, margin = rule, state.worth[rule] - pool.prices[rule]
    return worst, margin


@inner
def _score(pool: Pool, words: Words, state: _List, rule: int, is_full: bool) -> tuple[float, int]:
    """What adding a rule would save, with the drops that it allows counted one by one.

    Also returns how many rules it lists in `state.touched`.
    """
    covers, relief, saving, n_touched = pool.covers, state.relief, -pool.prices[rule], 0
    for entry in range(covers.spans[rule, 0], covers.spans[rule, 1]):
        word, bits = at(covers.places[at(entry)]), covers.bits[at(entry)]
        right, without = state.states[word, _RIGHT], state.states[word, _RIGHT_WITHOUT]
        own = -integer(words.labels[word] == pool.labels[rule])  # all bits, if the rule is right
        # Only those rows matter on which the rule differs from their first or second rule.
        bits &= (own ^ right) | (own ^ without)
        if not bits:
            continue
        stack, height = state.stacks[word], state.states[word, _HEIGHT]
        once, twice, level = 0, 0, 0  # the rows that one earlier rule covers, and two
        while level < height and stack[at(level), _RULE] < rule:
            twice |= once & stack[at(level), _BITS]
            once, level = once | stack[at(level), _BITS], level + 1
        bits &= ~twice
        weight = words.weights[word]
        saving += weight * (popcount(bits & ~once & own) - popcount(bits & ~once & right))
        with_rule = (own & once) | (right & ~once)
        bits &= with_rule ^ without
        level = 0
        while bits and level < height:
            shared, other = bits & stack[at(level), _FIRST], at(stack[at(level), _RULE])
            if shared:
                if not state.is_touched[other]:
                    state.touched[at(n_touched)], n_touched = other, n_touched + 1
                    state.is_touched[other], relief[other] = True, 0.0
                relief[other] += weight * (
                    popcount(shared & with_rule) - popcount(shared & without)
                )
            bits, level = bits & ~shared, level + 1
    drops, best_drop = 0.0, -np.inf
    for other in state.touched[:n_touched]:
        state.is_touched[other] = False
        drop = pool.prices[other] - state.worth[other] + relief[other]
        drops, best_drop = drops + max(drop, 0.0), max(best_drop, drop)
    if is_full and not drops:
        drops = min(0.0, max(best_drop, -_least_profitable(pool, state)[1]))
    return saving + drops, n_touched


@inner
def _try(
    pool: Pool, words: Words, state: _List, rule: int, n_touched: int, size: int, max_rules: int
) -> tuple[bool, int]:
    """Add a rule and drop what no longer pays; undo it all unless that saved something.

    Returns whether the move stands, and the number of chosen rules.
    """
    if not _has_room(pool, state, rule):
        return False, size
    _toggle(pool, words, state, rule)
    saved, touched, n_dropped = state.worth[rule] - pool.prices[rule], state.touched, 0
    while True:
        worst, margin = -1, _TIE
        for index in range(n_dropped, n_touched):
            if state.worth[touched[index]] - pool.prices[touched[index]] < margin:
                worst, margin = index, state.worth[touched[index]] - pool.prices[touched[index]]
        if worst >= 0:
            touched[worst], touched[n_dropped] = touched[n_dropped], touched[worst]
        elif size - n_dropped >= max_rules:
            touched[0], margin = _least_profitable(pool, state)
            n_touched = 0
        else:
            break
        _toggle(pool, words, state, touched[n_dropped])
        saved, n_dropped = saved - margin, n_dropped + 1
    if saved > _TIE:
        return True, size + 1 - n_dropped
    for other in touched[:n_dropped]:
        _toggle(pool, words, state, other)
    _toggle(pool, words, state, rule)
    return False, size


@outlined
def _has_room(pool: Pool, state: _List, rule: int) -> bool:
    for entry in range(pool.covers.spans[rule, 0], pool.covers.spans[rule, 1]):
        if state.states[pool.covers.places[entry], _HEIGHT] == state.stacks.shape[1]:
            return False
    return True


@outlined
def _toggle(pool: Pool, words: Words, state: _List, rule: int) -> None:
    """Add a rule that is not chosen, or drop one that is."""
    covers, adding = pool.covers, not state.chosen[rule]
    state.chosen[rule] = adding
    for entry in range(covers.spans[rule, 0], covers.spans[rule, 1]):
        word = integer(covers.places[entry])
        stack, height = state.stacks[word], state.states[word, _HEIGHT]
        _credit(words, state, word, -1.0)
        if adding:
            level = height
            while level and stack[level - 1, _RULE] > rule:
                stack[level, _RULE] = stack[level - 1, _RULE]
                stack[level, _BITS] = stack[level - 1, _BITS]
                level -= 1
            stack[level, _RULE], stack[level, _BITS] = rule, covers.bits[entry]
        else:
            for level in range(height - 1):
                if stack[level, _RULE] >= rule:
                    stack[level, _RULE] = stack[level + 1, _RULE]
                    stack[level, _BITS] = stack[level + 1, _BITS]
        state.states[word, _HEIGHT] += 1 if adding else -1
        _settle(pool, words, state, word)


@inner
def _settle(pool: Pool, words: Words, state: _List, word: int) -> None:
    """Run one word's rows through its stack."""
    stack, once, twice, right, without = state.stacks[word], 0, 0, 0, 0
    for level in range(state.states[word, _HEIGHT]):
        bits = stack[level, _BITS]
        own = -integer(pool.labels[at(stack[level, _RULE])] == words.labels[word])
        stack[level, _FIRST] = bits & ~once
        right, without = right | (own & bits & ~once), without | (own & bits & once & ~twice)
        once, twice = once | bits, twice | (once & bits)
    if words.labels[word] == state.default:
        right, without = right | ~once, without | ~twice
    state.states[word, _RIGHT], state.states[word, _RIGHT_WITHOUT] = right, without
    _credit(words, state, word, 1.0)


@inner
def _credit(words: Words, state: _List, word: int, sign: float) -> None:
    """Add one word's part to the worth of each rule in its stack, or take it away."""
    right, without = state.states[word, _RIGHT], state.states[word, _RIGHT_WITHOUT]
    weight = sign * words.weights[word]
    for level in range(state.states[word, _HEIGHT]):
        rule, first = at(state.stacks[word, level, _RULE]), state.stacks[word, level, _FIRST]
        state.worth[rule] += weight * (popcount(first & right) - popcount(first & without))
