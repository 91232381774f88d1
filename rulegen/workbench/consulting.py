"""The consultation, at the point that the page's answers have brought it to."""

from typing import Any

from rulegen.analysis.consult.answers import AskBack
from rulegen.api.consulting import consult
from rulegen.api.ruleset import RuleSet
from rulegen.workbench.panels import render


def dialogue_panel(
    rules: RuleSet | None, answers: list[Any], reply: dict[str, Any] | None
) -> dict[str, Any]:
    """The answers come back with the reply among them."""
    if rules is None:
        return {"answers": answers, "html": render("dialogue.html", consultation=None)}
    consultation, refusal = consult(rules, answers=answers), None
    question = consultation.question
    # An edit may have changed the question since it was shown.
    if reply and question and reply.get("name") == question.name:
        try:
            consultation.answer(reply.get("value"), confirmed=reply.get("confirmed") is True)
        except AskBack as error:
            refusal = error
    html = render("dialogue.html", consultation=consultation, refusal=refusal, base=rules.base)
    # A half-typed edit must not cost an answer, so those that do not fit the rules stay too.
    return {"answers": list((dict(answers) | dict(consultation.answers)).items()), "html": html}
