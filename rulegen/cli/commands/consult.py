"""`rulegen consult`: questions go to standard error, and the conclusion to standard output."""

import argparse
import sys

from rulegen.analysis.consult.answers import UNKNOWN, AskBack
from rulegen.analysis.consult.consultation import Consultation, Question
from rulegen.api.consulting import consult
from rulegen.cli.options import add_rules_argument, load_rules
from rulegen.cli.output import add_json_argument, say, show, show_json
from rulegen.model.values import spelling
from rulegen.support.diagnostics import RulegenError
from rulegen.support.display import printable

_COMMANDS = (UNKNOWN, "why", "back", "change", "help", "quit")
_HELP = "Type a value, or: unknown, why (the reason for the question), back, change, quit."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_rules_argument(parser)
    parser.add_argument("--facts", metavar="FILE", help="what is already known, in YAML")
    add_json_argument(parser)


def run(args: argparse.Namespace) -> int:
    consultation = consult(load_rules(args), args.facts)
    if consultation.question:
        say(_HELP)
    while (conclusion := consultation.conclusion) is None:
        _ask(consultation)
    if args.json:
        show_json({**conclusion.to_dict(), "answers": consultation.answers})
    else:
        if consultation.answers:
            say("")
        show(str(conclusion))
    return 0


def _ask(consultation: Consultation) -> None:
    question = consultation.question
    assert question is not None
    reply = _reply(question)
    # A choice wins over the command that is spelt like it; `:why` is always the command.
    match "" if question.offers(reply) else reply.lower().removeprefix(":"):
        case "unknown":
            consultation.answer(None)
        case "why":
            say(question.why)
        case "back":
            if not consultation.back():
                say("This is the first question.")
        case "change":
            _change(consultation)
        case "quit":
            raise RulegenError("the consultation was ended before there was an outcome")
        case word if word in ("help", "?") or not reply:
            say(_HELP)
        case _:
            _answer(consultation, question, reply)


def _answer(consultation: Consultation, question: Question, reply: str) -> None:
    """An answer in quotes is meant just as it is typed."""
    is_quoted = len(reply) > 2 and reply[0] == reply[-1] == '"' and not question.offers(reply)
    try:
        consultation.answer(reply[1:-1] if is_quoted else reply, confirmed=is_quoted)
    except AskBack as doubt:
        say(f"  {doubt}")
        if any(value == reply for _, value in doubt.options):
            say(printable(f'  Answer again, or type "{reply}" in quotes to keep it.'))


def _change(consultation: Consultation) -> None:
    answers = dict(consultation.answers)
    if not answers:
        say("Nothing has been answered yet.")
        return
    numbered = {str(number): name for number, name in enumerate(answers, 1)}
    for number, name in numbered.items():
        wording, value = consultation.questions.get(name, f"{name}:"), answers[name]
        say(printable(f"  {number}. {wording} {UNKNOWN if value is None else spelling(value)}"))
    if reply := _line("Which number (or none: just Enter)?", "the answer to change"):
        try:
            consultation.change(reply if reply in answers else numbered.get(reply, reply))
        except RulegenError as error:
            say(printable(f"  {error}"))


def _reply(question: Question) -> str:
    for word in filter(question.offers, _COMMANDS):
        say(f"Here {word} is a value; type :{word} for the command.")
    return _line(str(question), repr(question.ask or question.name))


def _line(prompt: str, subject: str) -> str:
    print(f"{prompt} ", end="", file=sys.stderr, flush=True)
    try:
        line = sys.stdin.readline() if sys.stdin else ""
    except UnicodeDecodeError as error:
        raise RulegenError(f"the answers are not {error.encoding} text") from None
    if not (line and sys.stdin.isatty()):
        say(line.strip())  # a terminal would have echoed it
    if not line:
        raise RulegenError(f"the answers ended while {subject} was still needed")
    return line.strip().removeprefix("\ufeff")
