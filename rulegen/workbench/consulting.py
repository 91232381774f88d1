"""The consultation, at the point that the page's answers have brought it to."""

from typing import Any, NamedTuple

from rulegen.analysis.consult.answers import AskBack
from rulegen.api.consulting import consult
from rulegen.api.ruleset import RuleSet
from rulegen.plan.scorecard import scorecard
from rulegen.workbench.panels import render


class Dialogue(NamedTuple):
    answers: list[Any]  # pairs of a name and a value, with those that are not now in use
    changing: str | None = None  # the input that is asked again; its answer stands meanwhile
    reply: dict | None = None  # type: ignore[type-arg]  # checked with isinstance


def dialogue_panel(rules: RuleSet | None, dialogue: Dialogue) -> dict[str, Any]:
    """The panel, and the state of the dialogue once the reply is taken in."""
    answers, changing, reply = dialogue
    if rules is None:
        html = render("dialogue.html", consultation=None, question=None, in_use={}, spare={})
        return {"answers": answers, "changing": changing, "is_taken": False, "html": html}
    consultation, refusal, is_taken = consult(rules, answers=answers), None, False
    in_use = dict(consultation.answers)
    if changing is not None and changing in in_use:
        consultation.change(changing)
    else:
        changing = None
    question = consultation.question
    # An edit may have changed the question since it was shown.
    if reply and question and reply.get("name") == question.name:
        try:
            consultation.answer(reply.get("value"), confirmed=reply.get("confirmed") is True)
            in_use, changing, is_taken = dict(consultation.answers), None, True
        except AskBack as error:
            refusal = error
    html = render(
        "dialogue.html",
        base=rules.base,
        card=scorecard(rules.base),
        consultation=consultation,
        question=consultation.question,
        in_use=in_use,
        spare={name: value for name, value in consultation.spare_answers if name not in in_use},
        changing=changing,
        refusal=refusal,
    )
    # A half-typed edit must not cost an answer, so those that do not fit the rules stay too.
    answers = list((dict(answers) | in_use).items())
    return {"answers": answers, "changing": changing, "is_taken": is_taken, "html": html}
