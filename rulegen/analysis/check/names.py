"""Findings about names and values: those that look misspelt, and those that nothing uses."""

import re
from collections import defaultdict, deque
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import dropwhile
from typing import TypeAlias

from rulegen.analysis.check.findings import Finding
from rulegen.language.parser import tokens
from rulegen.language.spelling import format_name, format_quoted_name, format_string, format_value
from rulegen.model.conditions import each_test, names_in, values_in
from rulegen.model.formulas import names_used
from rulegen.model.rulebase import RuleBase
from rulegen.model.statements import Default, Let, Rule, conclusions
from rulegen.model.values import folded
from rulegen.support.diagnostics import Span, nearest

Uses: TypeAlias = dict[str, list[Span | None]]  # each word, then where the rules use it

# Nobody types longer words, or more of them, and indexing them is slow.
_LONGEST_TYPED = 60
_MOST_TYPED = 5000


class SourceText:
    """The text of a rule file, which may be absent."""

    def __init__(self, text: str) -> None:
        self._lines = text.split("\n")

    def with_name_fix(self, finding: Finding, name: str, meant: str) -> Finding:
        return self._with_fix(finding, name, format_quoted_name(name), format_name(meant))

    def with_value_fix(self, finding: Finding, value: str, meant: str | None) -> Finding:
        return self._with_fix(finding, value, format_string(value), meant and format_value(meant))

    def find_bare_conclusion(self, start: Span | None, name: str, word: str) -> Span | None:
        """Where the word stands, if the statement that starts there concludes it without quotes."""
        if start is None or start.line > len(self._lines):
            return None
        lines = self._lines[start.line - 1 :]
        text = "\n".join([" " * (start.column - 1) + lines[0][start.column - 1 :], *lines[1:]])
        found = dropwhile(lambda token: token.type not in ("THEN", "DEFAULT"), tokens(text))
        last: deque[str] = deque(maxlen=2)
        for token in (token for token in found if token.type != "COMMENT"):
            if [*last] in ([name, "="], [format_quoted_name(name), "="]):
                line = start.line + text.count("\n", 0, token.start_pos)
                column = token.start_pos - text.rfind("\n", 0, token.start_pos)
                return Span(line, column, len(word)) if token.value == word else None
            last.append(token.value)
        return None

    def _with_fix(self, finding: Finding, word: str, quoted: str, fix: str | None) -> Finding:
        """The finding on just the word, which is the first from its span on. Skips other quotes."""
        if finding.span is None:
            return finding
        tokens = re.compile(r'"(?:[^"\\]|\\.)*"|`(?:[^`\\]|\\.)*`|#.*|[\w.]+')
        line, column, _ = finding.span
        for number in range(line, len(self._lines) + 1):
            for token in tokens.finditer(
                self._lines[number - 1], column - 1 if number == line else 0
            ):
                if token[0] in (word, quoted):
                    return replace(
                        finding, span=Span(number, token.start() + 1, len(token[0])), fix=fix
                    )
        return finding


def naming_findings(base: RuleBase, source: SourceText) -> Iterator[Finding]:
    used = {name for rule_list in base.lists.values() for name in rule_list.uses}
    unused = [n for n, d in base.declarations.items() if d.role == "INPUT" and n not in used]
    for word, finding in _words_that_spell_names(base, source):
        unused = [name for name in unused if name != word]  # it may well be meant to be used
        yield finding
    names, values = uses_in(base)
    sure = {*base.declarations, *(used & base.lists.keys())}
    misspelt = misspellings(dict.fromkeys(base.declarations, 0) | _counts(names), sure)
    for name in used - sure - misspelt.keys():
        if meant := nearest(name, unused):
            misspelt[name] = meant
    for name, meant in sorted(misspelt.items()):
        what = "is concluded, but nothing uses it" if name in base.lists else "is not declared"
        message = f"{name!r} {what}, and it looks like a misspelling"
        otherwise = "" if name in base.lists else f" If not, declare INPUT {format_name(name)}"
        help = f"did you mean {meant!r}?{otherwise}"
        found = Finding("misspelt-name", message, names[name][0], help, "warning", name)
        yield source.with_name_fix(found, name, meant)
    for name, uses in values.items():
        yield from _misspelt_categories(base, name, uses, source)
    for name in unused:
        if name not in misspelt.values():
            message, span = f"no rule tests {name!r}", base.declarations[name].span
            yield Finding("unused-input", message, span, "remove its declaration", "warning", name)
    directed = base.learned.get("monotone", ())  # such a formula limits the use of its parts
    for name in base.finals if base.target else ():
        if name not in (*base.declarations, *misspelt, *directed, base.chosen_goal):
            message = (
                f"no rule uses the {'formula' if base.lists[name].let else 'conclusion'} {name!r}"
            )
            help = "use it in a rule, declare it as an OUTPUT, or remove it"
            yield Finding("unused-conclusion", message, names[name][0], help, "warning", name)


def _words_that_spell_names(base: RuleBase, source: SourceText) -> Iterator[tuple[str, Finding]]:
    """In `THEN ship_to = billing`, the bare word is a word, though a name is spelt the same."""
    for name, found in base.lists.items():
        declared = base.declarations.get(name)
        if found.adds or (declared and declared.column.kind != "text"):
            continue
        for decider in found.deciders:
            word = decider.outcome
            if not isinstance(word, str) or word == name or word not in base.columns:
                continue
            if span := source.find_bare_conclusion(decider.span, name, word):
                message = f"{name!r} gets the word {word!r}, not the value of that name"
                as_name, as_word = format_quoted_name(word), format_string(word)
                help = f"write {as_name} for its value, or {as_word} for the word"
                yield word, Finding("word-or-name", message, span, help, "warning", name)


def uses_in(base: RuleBase) -> tuple[Uses, dict[str, Uses]]:
    """The names, and for each name its categories or texts."""
    names: Uses = defaultdict(list)
    values: dict[str, Uses] = defaultdict(lambda: defaultdict(list))
    for name, own, span in _mentions(base):
        names[name].append(span)
        for value in own:
            if isinstance(value, str):
                values[name][value].append(span)
    return names, values


def _mentions(base: RuleBase) -> Iterator[tuple[str, tuple[object, ...], Span | None]]:
    for statement in base.statements:
        for test in each_test(statement.condition) if isinstance(statement, Rule) else ():
            for name in names_in(test):
                yield name, values_in(test), test.span
        defined = conclusions(statement) if isinstance(statement, Rule | Default) else ()
        for name, value, *_ in (
            [(statement.name, statement.formula)] if isinstance(statement, Let) else defined
        ):
            yield name, (value,), statement.span
            yield from ((operand, (), statement.span) for operand in names_used(value))


def _counts(uses: Uses) -> dict[str, int]:
    return {word: len(spans) for word, spans in uses.items()}


def _misspelt_categories(
    base: RuleBase, name: str, uses: Uses, source: SourceText
) -> Iterator[Finding]:
    """Only where there is no declared set: against one, a wrong value stops the file loading."""
    declared = base.declarations.get(name)
    if declared and declared.column.kind == "category":
        return
    for value, meant in misspellings(_counts(uses), ()).items():
        if not (base.columns[name].reading.exact_case and folded(value) == folded(meant)):
            message, help = (
                f"{value!r} looks like a misspelt value of {name!r}",
                f"did you mean {meant!r}?",
            )
            found = Finding("misspelt-category", message, uses[value][0], help, "warning", name)
            yield source.with_value_fix(found, value, meant)


def misspellings(counts: Mapping[str, int], sure: Collection[str]) -> dict[str, str]:
    """Each word that is one slip of the hand from a surer word: a commoner or an earlier one."""
    found: dict[str, str] = {}
    if len(counts) > _MOST_TYPED or all(word in sure for word in counts):
        return found
    # Words that are one slip apart have a form in common once a letter may be left out of each.
    by_form: dict[str, list[str]] = defaultdict(list)
    for word in sorted(counts, key=lambda word: (word not in sure, -counts[word])):
        key = _key(word)
        shortened = (key[:i] + key[i + 1 :] for i in range(len(key)) if key[i].isalpha())
        forms = [key, *shortened] if len(key) <= _LONGEST_TYPED else []
        for other in () if word in sure else (o for form in forms for o in by_form.get(form, ())):
            is_far_surer = other in sure or counts[other] >= 3 * counts[word]
            if _is_slip(key, _key(other), is_far_surer):
                found[word] = other
                break
        else:
            for form in forms:
                by_form[form].append(word)
    return found


def slip_of(word: str, known: Collection[str]) -> str | None:
    """The known word that this one is a slip away from."""
    return misspellings(dict.fromkeys([*known, word], 1), {*known}).get(word)


def meant_by(word: str, known: Collection[str]) -> str | None:
    """As `slip_of`, or else one that is merely close."""
    return slip_of(word, known) or (nearest(word, known) if len(word) <= _LONGEST_TYPED else None)


def _key(word: str) -> str:
    return re.sub("[-_ ]", " ", folded(word))


def _is_slip(key: str, other: str, is_far_surer: bool) -> bool:
    """Short words, and words that differ in one letter (height, weight), are often both meant."""
    differing = [pair for pair in zip(key.split(), other.split(), strict=False) if len({*pair}) > 1]
    if not differing:
        return key.split() == other.split()
    word, meant = differing[0]
    if sorted(word) == sorted(meant):
        return len(word) >= 3
    if len(word) != len(meant):
        # A letter put in front often makes another word: atypical, asymptomatic.
        return max(len(word), len(meant)) >= 4 and (
            word[0] == meant[0] or (len(word) < len(meant) and is_far_surer)
        )
    return is_far_surer and len(word) >= 4 and word[0] == meant[0]
