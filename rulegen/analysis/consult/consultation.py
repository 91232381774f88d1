"""The expert-system dialogue, as an object that any front end can drive."""

from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from rulegen.analysis.consult.answers import (
    EXPECTED,
    UNKNOWN,
    AnswerKind,
    AskBack,
    answer_kind,
    read_answer,
    says_unknown,
)
from rulegen.analysis.consult.questions import Need, Questioner, why_lines
from rulegen.analysis.explaining import explain
from rulegen.analysis.results import plain
from rulegen.engine.record.explanation import Attempt, Explanation, Step, focus_on
from rulegen.engine.record.facts import flatten, plain_record, typed_facts, value_text
from rulegen.engine.record.interpreter import is_known
from rulegen.engine.record.narration import narrate
from rulegen.engine.record.runtime import Decision
from rulegen.language.spelling import format_name
from rulegen.model.conditions import Missing, Value, each_name_test, values_in
from rulegen.model.rulebase import RuleBase
from rulegen.model.values import folded, spelling
from rulegen.plan.lowering import lower_rules
from rulegen.plan.regions import roundest
from rulegen.plan.steps import Collection, Computed, Plan, Sum
from rulegen.support.diagnostics import DataError, RulegenError, did_you_mean
from rulegen.support.display import and_text, counted, printable

_CHOICES_SHOWN = 60
_EARLIER_RULES_SHOWN = 12
_NOT_ASKED_SHOWN = 30


@dataclass(frozen=True)
class Question:
    name: str
    kind: AnswerKind
    choices: tuple[str, ...]  # a category's values; for text, those that the rules mention
    why: str  # the rules that the answer would serve, up to the goal
    ask: str | None = None  # the file's ASK
    example: str | None = None  # of a number: one from its range, or else from the rules
    usual: tuple[float, float] | None = None  # the range that the file records for a number

    def offers(self, word: str) -> bool:
        """Whether the word is one of the choices, and so cannot be a command."""
        return folded(word) in map(folded, self.choices)

    @property
    def text(self) -> str:
        return self.ask or self.name.removesuffix("?") + "?"

    @property
    def allowed(self) -> str:
        """The allowed answers, in words."""
        if self.kind in EXPECTED and not self.choices:
            what, example = EXPECTED[self.kind]
            if self.usual:
                return f"{what}, usually {spelling(self.usual[0])} to {spelling(self.usual[1])}"
            return f"{what}, as {example}" if self.kind in ("date", "time") else what
        shown = list(self.choices[:_CHOICES_SHOWN])
        if len(self.choices) > len(shown):
            shown.append(f"{len(self.choices) - len(shown):,} more")
        if self.kind == "text":
            shown.append("anything else" if shown else "any text")
        return " / ".join(shown)

    def __str__(self) -> str:
        is_worded = self.ask or self.name.endswith("?")
        return printable(
            f"{self.text} ({self.allowed})" if is_worded else f"{self.name} ({self.allowed})?"
        )

    def to_dict(self) -> dict[str, Any]:
        return plain({**vars(self), "text": self.text})


@dataclass(frozen=True)
class Conclusion:
    """The end of a consultation. Its explanation takes the inputs not asked as missing."""

    explanation: Explanation
    not_asked: tuple[str, ...]
    outputs: Mapping[str, Any]  # those that no further answer could change
    # The others, each with the least and the most that it can be if it is a number.
    unsettled: Mapping[str, tuple[float, float] | None]
    questions: Mapping[str, str]  # the file's ASK, for each input that has one
    # The same as `unsettled`, for the sums, lists and formulas in the explanation.
    open_steps: Mapping[str, tuple[float, float] | None]

    @property
    def decision(self) -> Decision:
        return self.explanation.decision

    def __str__(self) -> str:
        # The needs are told below, in the words of their questions.
        explanation = replace(self.explanation, decision=self.decision._replace(needs=()))
        states = dict.fromkeys(self.not_asked, "was not asked")
        states |= {name: _state(limits) for name, limits in self.open_steps.items()}
        steps = tuple(self.so_far(step) for step in explanation.steps)
        explanation, notes = replace(explanation, steps=steps), []
        earlier = sum(len(step.earlier) for step in explanation.steps)
        if earlier > _EARLIER_RULES_SHOWN:
            steps = tuple(replace(step, earlier=()) for step in explanation.steps)
            explanation = replace(explanation, steps=steps)
            notes.append(f"{counted(earlier, 'earlier rule')} did not fire.")
        if self.not_asked:
            names = self._in_words(self.not_asked)
            notes.append(f"Not asked, since no answer could change the outcome: {names}.")
        head, gap, working = narrate(explanation, states).partition("\n\n")
        lines = [head, *(_unsettled_text(*pair) for pair in self.unsettled.items())]
        if self.decision.needs:
            needs = self._in_words(self.decision.needs)
            lines.append(f"Not settled: the outcome could change with an answer to {needs}.")
        return "\n\n".join(["\n".join(lines) + gap + working, *notes])

    def so_far(self, step: Step) -> Step:
        """An open step with only the lines that would add the same after any further answer."""
        if step.name not in self.open_steps:
            return step
        unasked, computed = {*self.not_asked}, self.open_steps.keys()
        added = tuple(line for line in step.added if _is_final(line, unasked, computed))
        return replace(step, added=added, earlier=())

    def _in_words(self, names: Iterable[str]) -> str:
        words = [f'"{self.questions[n]}"' if n in self.questions else format_name(n) for n in names]
        return printable(and_text(words, _NOT_ASKED_SHOWN))

    def to_dict(self) -> dict[str, Any]:
        shown = ("not_asked", "outputs", "unsettled", "questions")
        own = {name: getattr(self, name) for name in shown}
        return self.explanation.to_dict() | plain(own)


class Consultation:
    """Ask `question` and pass the reply to `answer`, until there is a `conclusion`.

    Its whole state is `facts`, `answers` and `spare_answers`. A new one made from those goes on
    where it stood: it uses each answer when that question comes up, if the answer still fits.
    """

    def __init__(
        self,
        base: RuleBase,
        facts: Mapping[str, Any] | None = None,
        answers: Iterable[tuple[str, Any]] = (),
    ) -> None:
        if not (facts is None or isinstance(facts, Mapping)):
            raise DataError("facts map names to values, as in `income: 4200`")
        self._base, self._plan = base, lower_rules(base)
        self._questioner, self._facts = Questioner(self._plan), _read_facts(base, facts or {})
        self._wanted = _wanted_results(self._plan)
        self._given: dict[str, Value | None] = {}
        for pair in answers:
            if not (isinstance(pair, tuple | list) and len(pair) == 2 and isinstance(pair[0], str)):
                raise DataError(f"an earlier answer is a name and a value, unlike {pair!r}")
            if column := self._plan.inputs.get(pair[0]):
                with suppress(AskBack):
                    self._given[pair[0]] = read_answer(column, pair[1], confirmed=True)
        self._resume([])

    def _resume(self, answered: list[str]) -> None:
        """Go on from these answers to the first question that has none yet."""
        self._answers = {name: self._given[name] for name in answered}
        while need := self._questioner.next(self._facts | self._answers, self._wanted):
            if need.name not in self._given:
                break
            self._answers[need.name] = self._given[need.name]
        self.question = need and self._question(need)  # None once no answer can matter

    @property
    def facts(self) -> dict[str, float | str | None]:
        """What was known at the start, fit for JSON."""
        return plain_record(self._facts)

    @property
    def answers(self) -> list[tuple[str, float | str | None]]:
        """Each name that was asked and its answer, in order, fit for JSON. None is unknown."""
        return list(plain_record(self._answers).items())

    @property
    def spare_answers(self) -> list[tuple[str, float | str | None]]:
        """Those that a change has put out of use, until their questions come up again."""
        return [pair for pair in plain_record(self._given).items() if pair[0] not in self._answers]

    def answer(self, value: Any, *, confirmed: bool = False) -> None:
        """Answer the question. None is unknown, and so are words such as `unknown` and `not sure`,
        unless they are a choice.

        A value that the input cannot take raises `AskBack` and leaves the question standing. So
        does one that could be a slip, unless it is `confirmed`.
        """
        question = self.question
        if question is None:
            raise RulegenError("the consultation is over: there is no question to answer")
        is_own_word = isinstance(value, str) and not question.offers(value)
        if is_own_word and (folded(value) == UNKNOWN or (says_unknown(value) and not confirmed)):
            value = None
        column, codes = self._plan.inputs[question.name], self._base.special_codes(question.name)
        self._given[question.name] = read_answer(
            column, value, confirmed, question.example, question.usual, codes
        )
        self._resume([*self._answers, question.name])

    def change(self, name: str) -> None:
        """Ask this question again. The later answers are kept for as long as they apply."""
        answered = list(self._answers)
        if name not in answered:
            raise RulegenError(f"{name!r} has not been answered{did_you_mean(name, answered)}")
        del self._given[name]
        self._resume(answered[: answered.index(name)])

    def back(self) -> bool:
        """Take back the last answer. False if there is none."""
        if not self._answers:
            return False
        self.change(list(self._answers)[-1])
        return True

    @property
    def conclusion(self) -> Conclusion | None:
        """The outcome and how it was reached, once there is no question left."""
        if self.question is not None:
            return None
        known, plan = self._facts | self._answers, self._plan
        unsettled = self._find_unsettled(n for n in plan.outputs if n not in self._wanted)
        settled = [name for name in plan.results if name not in unsettled]
        explanation = focus_on(explain(self._base, known), self._base, settled)
        decision = explanation.decision
        # With no unknown answer among them, the inputs that it needs were shown not to matter.
        needs = () if known.keys().isdisjoint(decision.needs) else decision.needs
        values = {name: value for name, value in decision.concluded if name not in unsettled}
        decision = decision._replace(needs=needs, concluded=tuple(values.items()))
        worked_out = (step.name for step in explanation.steps if step.kind != "first-match")
        return Conclusion(
            replace(explanation, decision=decision, cleared=()),
            tuple(name for name in plan.inputs if name not in known and name not in needs),
            {name: values[name] for name in plan.outputs if name in settled},
            unsettled,
            self.questions,
            self._find_unsettled(name for name in worked_out if name not in settled),
        )

    def _find_unsettled(self, names: Iterable[str]) -> dict[str, tuple[float, float] | None]:
        known = self._facts | self._answers
        return {n: self._limits(n) for n in names if self._questioner.find_need(known, [n])}

    @property
    def questions(self) -> dict[str, str]:
        """The file's ASK, for each input that has one."""
        return {name: d.question for name, d in self._base.declarations.items() if d.question}

    def _limits(self, name: str) -> tuple[float, float] | None:
        if self._plan.columns[name].kind != "number":
            return None
        low, high, can_be_missing = self._questioner.limits(self._facts | self._answers, name)
        return None if can_be_missing else (low, high)

    def __str__(self) -> str:
        return str(self.question or self.conclusion)

    def to_dict(self) -> dict[str, Any]:
        shown = ("facts", "answers", "spare_answers", "question", "conclusion")
        return plain({name: getattr(self, name) for name in shown})

    def _question(self, need: Need) -> Question:
        column, declared = self._plan.inputs[need.name], self._base.declarations.get(need.name)
        choices = ("yes", "no") if column.is_boolean else column.categories
        why = "\n".join(map(printable, why_lines(self._base, need)))
        usual = None
        if declared and declared.low is not None and declared.high is not None:
            usual = declared.low, declared.high
        example = self._example(need.name, usual) if column.kind == "number" else None
        ask = self.questions.get(need.name)
        return Question(need.name, answer_kind(column), choices, why, ask, example, usual)

    def _example(self, name: str, usual: tuple[float, float] | None) -> str | None:
        if usual:
            low, high = usual
            number = roundest((low + high) / 2, high)
            return spelling(float(round(number)) if self._plan.inputs[name].whole else number)
        tests = (test for rule in self._base.rules for test in each_name_test(rule.condition))
        limits = (value for test in tests if test.name == name for value in values_in(test))
        return next(map(spelling, limits), None)


def _wanted_results(plan: Plan) -> list[str]:
    """The results worth a question. Beside a goal, a sum is not: it would need every input."""
    totals: set[str] = set()
    for name, step in plan.steps.items() if plan.goal is not None else ():
        if isinstance(step, Sum | Collection) or (
            isinstance(step, Computed) and totals & {*step.uses}
        ):
            totals.add(name)
    return [name for name in plan.results if name == plan.goal or name not in totals]


def _read_facts(base: RuleBase, given: Mapping[str, Any]) -> dict[str, Value | None]:
    """The facts that a result depends on. A mistyped category must not pass."""
    typed = typed_facts(base, given)
    for name, value in typed.items():
        if isinstance(value, str) and not is_known(value, base.columns[name]):
            hint = did_you_mean(value[:100], base.columns[name].categories)
            raise DataError(f"{value[:100]!r} is not a value of {name!r}{hint}", name)
    return {name: typed[name] for name in flatten(given, base.columns) if name in typed}


def _is_final(line: Attempt, unasked: Set[str], open_steps: Set[str]) -> bool:
    """A test that holds without an input holds with it too, unless it asks about a blank."""
    if line.formula and not (unasked | open_steps).isdisjoint(line.formula.values):
        return False
    tests = (test for check in line.checks for test in each_name_test(check.condition))
    if any(isinstance(test, Missing) and test.name in unasked for test in tests):
        return False
    return all(
        open_steps.isdisjoint(check.values)
        and all(unasked.isdisjoint(formula.values) for formula in check.formulas)
        for check in line.checks
    )


def _state(limits: tuple[float, float] | None) -> str:
    if not limits:
        return "is not final"
    return "is between {} and {}".format(*(value_text(end, is_computed=True) for end in limits))


def _unsettled_text(name: str, limits: tuple[float, float] | None) -> str:
    return printable(f"{format_name(name)} {_state(limits)}, as some inputs were not asked")
