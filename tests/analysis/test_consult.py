import io
import json
from collections import defaultdict
from random import Random

import pytest

import rulegen
from rulegen.analysis.consult.answers import AskBack
from rulegen.analysis.consult.questions import Questioner
from rulegen.cli.main import main
from rulegen.plan.lowering import lower_rules
from tests import reference
from tests.analysis.brute_force import COLUMNS, COMPLETE, every_record, outcome, random_base
from tests.pages import ROOT

LOANS = """
TARGET risk: {good, bad}
INPUT housing: {own, rent, unknown}
RULE short_job: IF months < 6 THEN stability = low
DEFAULT stability = high
RULE thin: IF income <= 4200 AND housing != own AND stability = low THEN risk = bad
  BECAUSE "Little to fall back on" [accuracy 0.9, matched 98, correct 89]
RULE recent: IF income > 9000 AND opened >= 2024-01-01 THEN risk = bad
DEFAULT risk = good
"""


def names_that_matter(outcomes, known):
    """The inputs whose value alone changes the outcome of some record that fits the answers."""
    fitting = [(r, found) for r, found in outcomes if all(r[n] == v for n, v in known.items())]
    names = set()
    for name in outcomes[0][0]:
        by_rest = defaultdict(set)
        for record, found in fitting:
            by_rest[tuple(value for n, value in record.items() if n != name)].add(found)
        names.update([name] * any(len(found) > 1 for found in by_rest.values()))
    return names


def test_it_asks_exactly_while_an_answer_can_change_the_outcome():
    asked = 0
    for seed in range(250):
        random = Random(seed)
        base = random_base(random)
        records = [record for record in every_record(base) if "unheard of" not in record.values()]
        outcomes = [(record, outcome(base, record)) for record in records]
        person, known = random.choice(records), {}
        consultation = rulegen.consult(rulegen.RuleSet(base))
        while question := consultation.question:
            if question.name not in names_that_matter(outcomes, known):
                # Then it is asked to learn whether an unknown matters.
                given = {name: value for name, value in known.items() if value is not None}
                assert question.name in names_that_matter(outcomes, given), seed
                assert question.name in reference.decide(base, dict.fromkeys(person) | known).needs
            known[question.name] = person[question.name]
            consultation.answer(person[question.name])
            asked += 1
        assert not names_that_matter(outcomes, known), seed
        assert consultation.conclusion.decision.outcome == outcome(base, person), seed
    assert asked > 250


def test_out_of_budget_it_asks_more_and_is_still_right():
    for seed in range(100):
        random = Random(seed)
        base, known = random_base(random), {}
        person = {name: random.choice(COMPLETE[name]) for name in COLUMNS}
        questioner = Questioner(lower_rules(base), budget=1)
        while need := questioner.next(known, ["goal"]):
            known[need.name] = person[need.name]
        assert outcome(base, known) == outcome(base, person), seed


def test_a_dialogue_follows_the_chain_and_can_go_back():
    consultation = rulegen.consult(rulegen.parse(LOANS))
    assert not consultation.back()
    consultation.answer("3,000.5")
    assert consultation.question.choices == ("own", "rent", "unknown")
    with pytest.raises(rulegen.DataError, match="did you mean 'rent'"):
        consultation.answer("rnet")
    consultation.answer("OWN")
    assert consultation.conclusion.not_asked == ("months", "opened")
    assert consultation.conclusion.decision.needs == ()
    assert consultation.back()
    consultation.answer("unknown")  # a choice here, and not the same as None
    why = consultation.question.why
    assert why.index("months") < why.index("short_job") < why.index("thin") < why.index("the goal")
    consultation.answer("unknown")
    assert consultation.answers == [("income", 3000.5), ("housing", "unknown"), ("months", None)]
    assert consultation.conclusion.decision.needs == ("months",)
    with pytest.raises(rulegen.RulegenError, match="over"):
        consultation.answer(1)


def test_a_consultation_is_replayed_from_json():
    rules = rulegen.parse(LOANS)
    state = rulegen.consult(rules, {"housing": "rent"}).to_dict()
    for reply in ["10000", "2 March 2024"]:
        consultation = rulegen.consult(rules, state["facts"], state["answers"])
        consultation.answer(reply)
        state = json.loads(json.dumps(consultation.to_dict()))
    assert state["answers"] == [["income", 10000], ["opened", "2024-03-02"]]
    assert (state["question"], state["conclusion"]["rule"]) == (None, "recent")
    with pytest.raises(rulegen.DataError, match="a name and a value"):
        rulegen.consult(rules, answers=["10000"])


@pytest.fixture
def talk(tmp_path, monkeypatch, capsys):
    def run(typed, *options, facts=None):
        (tmp_path / "loans.rules").write_text(LOANS)
        if facts is not None:
            (tmp_path / "facts.yaml").write_text(facts)
            options += ("--facts", str(tmp_path / "facts.yaml"))
        monkeypatch.setattr("sys.stdin", io.StringIO(typed))
        return main(["consult", str(tmp_path / "loans.rules"), *options]), *capsys.readouterr()

    return run


def test_the_command_takes_why_back_and_bad_answers(talk):
    status, out, err = talk("why\nplenty\n\n9999\nback\n3000\nrent\n2\n")
    assert status == 0
    assert out.startswith("risk = bad (confidence 0.900)")
    assert "short_job" in out
    assert "Little to fall back on" in err
    assert "'plenty' is not a number" in err
    assert "housing (own / rent / unknown)?" in err


def test_a_command_can_be_told_from_a_choice_spelt_like_it(talk):
    _, out, _ = talk("3000\n:unknown\n12\n", "--json")
    assert json.loads(out)["answers"] == [["income", 3000], ["housing", None], ["months", 12]]


def test_facts_are_not_asked_again(talk):
    status, out, err = talk("", facts="income: 5000\n")
    assert (status, out.splitlines()[0], err) == (0, "risk = good", "")


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ("incme: 1", "did you mean 'income'"),
        ("housing: rent.", "did you mean 'rent'"),
        ("income: lots", "not a number"),
        ("- 1", "facts.yaml"),
        ("income: [1, 2]", "facts.yaml"),
        ("", "'income' was still needed"),
    ],
)
def test_bad_facts_and_too_few_answers_are_errors(talk, facts, message):
    status, out, err = talk("", facts=facts)
    assert (status, out) == (2, "")
    assert message in err


CURB = """
TARGET care: {home, hospital}
OUTPUT score: number
INPUT confused: boolean ASK "Is the patient confused?"
INPUT urea: number
INPUT age: integer
IF confused THEN score += 1
IF urea > 7 THEN score += 1
IF age >= 65 THEN score += 1
IF score >= 2 THEN care = hospital
DEFAULT care = home
"""


def test_it_asks_the_files_question_and_stops_once_the_score_is_past_its_threshold():
    dialogue = rulegen.consult(rulegen.parse(CURB))
    assert str(dialogue.question) == "Is the patient confused? (yes / no)"
    dialogue.answer("y")
    dialogue.answer("9")
    conclusion = dialogue.conclusion
    assert (conclusion.decision.outcome, conclusion.decision.needs) == ("hospital", ())
    assert (conclusion.not_asked, conclusion.unsettled) == (("age",), {"score": (2, 3)})
    assert "score" not in {*conclusion.outputs, *conclusion.decision.values}
    assert str(conclusion).startswith("care = hospital\nscore is between 2 and 3, as some")


def test_after_an_unknown_it_asks_what_could_show_that_the_unknown_does_not_matter():
    rules = rulegen.parse("IF a > 1 AND b > 1 THEN y = p DEFAULT y = q")
    assert rulegen.consult(rules, {"a": None}).question.name == "b"
    assert rulegen.consult(rules, {"a": None, "b": 0}).conclusion.decision.needs == ()


def test_a_formula_is_settled_by_the_answers_themselves():
    text = "LET r = debt / income IF r > 0.4 AND age < 30 THEN y = no DEFAULT y = yes"
    rules = rulegen.parse(text)
    assert "LET r = debt / income" in rulegen.consult(rules).question.why
    assert rulegen.consult(rules, {"debt": 40, "income": 100}).question is None
    assert rulegen.consult(rules, {"debt": 41, "income": 100}).question.name == "age"


def test_an_output_that_is_no_total_is_asked_for():
    rules = rulegen.parse("TARGET y: {a} OUTPUT fee: number LET fee = 2 * amount DEFAULT y = a")
    assert rulegen.consult(rules).question.name == "amount"
    assert rulegen.consult(rules, answers=[("amount", 4)]).conclusion.outputs == {"fee": 8}


@pytest.mark.parametrize(
    "text",
    [
        "IF a > 1 AND b > 1 THEN y = p DEFAULT y = q",
        "IF a < 1 OR a IS MISSING THEN y = p DEFAULT y = q",
    ],
)
def test_the_dialogue_and_explain_name_the_same_unknowns(text):
    rules = rulegen.parse(text)
    conclusion = rulegen.consult(rules, answers=[("a", None), ("b", None)]).conclusion
    assert (
        conclusion.decision.needs == rules.explain({"a": None}).decision.needs == (*rules.inputs,)
    )
    assert conclusion.not_asked == ()


def test_changing_an_answer_keeps_the_later_ones_that_still_apply():
    text = "IF a > 1 AND b > 1 AND c > 1 THEN y = p IF a < 0 AND d > 1 THEN y = p DEFAULT y = q"
    dialogue = rulegen.consult(
        rulegen.parse(text), answers=[("c", 5), ("b", 5), ("a", 5), ("x", 1)]
    )
    assert dialogue.answers == [("a", 5), ("b", 5), ("c", 5)]
    dialogue.change("a")
    dialogue.answer(-1)
    assert (dialogue.question.name, len(dialogue.spare_answers)) == ("d", 2)
    dialogue.change("a")
    dialogue.answer(2)
    assert dialogue.answers == [("a", 2), ("b", 5), ("c", 5)]
    assert dialogue.conclusion.decision.outcome == "p"


def test_the_command_changes_an_answer(talk):
    _, out, err = talk("3000\nrent\nchange\nincome\n4000\n2\n", "--json")
    assert json.loads(out)["answers"] == [["income", 4000], ["housing", "rent"], ["months", 2]]
    assert err.count("housing (") == 1


@pytest.mark.parametrize(
    ("kind", "test", "reply", "options"),
    [
        ("date", "> 2000-01-01", "25/12/55", ["1955-12-25", "2055-12-25"]),
        ("date", "> 2000-01-01", "01/02/2024", ["2024-02-01", "2024-01-02"]),
        ("date", "> 2000-01-01", "soon", []),
        ("number", "> 38", "(38.5)", [38.5, -38.5]),
        ("number", "> 38", "1,234", [1234, 1.234]),
        ("number", "> 38", "none", [0, None]),
        ("number", "> 38", ".", [None]),
        ("number", "> 38", "38.5.", []),
        ("integer", "> 2", "2.5", []),
        ("time", "> 06:00", "25:00", []),
        ("boolean", "", "maybe", []),
        ("text", "!= penicillin", "penicilin", ["penicillin", "penicilin"]),
        ("text", "!= penicillin", "Penicillin", ["penicillin", "Penicillin"]),
        ("text", "!= penicillin", ".", [None, "."]),
        ("{own, rent}", "= own", "rnet", ["rent"]),
    ],
)
def test_a_doubtful_answer_is_asked_back_in_the_answerers_terms(kind, test, reply, options):
    rules = rulegen.parse(f"INPUT x: {kind} IF x {test} THEN y = a DEFAULT y = b")
    with pytest.raises(AskBack) as raised:
        rulegen.consult(rules).answer(reply)
    assert [value for _, value in raised.value.options] == options
    assert "READ" not in str(raised.value) and ("such as" in str(raised.value)) == (not options)
    for option in options:
        dialogue = rulegen.consult(rules)
        dialogue.answer(option, confirmed=True)
        assert dialogue.answers == [("x", option)]


@pytest.mark.parametrize("reply", ["none", "aspirin", "penicillin"])
def test_plain_text_is_not_doubted(reply):
    dialogue = rulegen.consult(rulegen.parse("IF allergy != penicillin THEN y = a DEFAULT y = b"))
    dialogue.answer(reply)
    assert dialogue.answers == [("allergy", reply)]


def test_facts_may_be_nested_records():
    rules = rulegen.parse("IF p.age > 17 AND p.home.size > 2 THEN y = a DEFAULT y = b")
    assert rulegen.consult(rules, {"p": {"age": 30}}).question.name == "p.home.size"
    done = rulegen.consult(rules, {"p": {"age": 30, "home": None}}).conclusion
    assert (done.decision.outcome, done.decision.needs) == ("b", ("p.home.size",))


WARD = """
INPUT drug: text ASK "Which drug?"
INPUT falls: integer ASK "Falls this year?" [low 0, high 3]
INPUT born: date
IF drug = warfarin AND falls >= 2 AND born < 1950-01-01 THEN y = review
DEFAULT y = routine
"""
AT_RISK = {"drug": "warfarin", "falls": 2, "born": "1940-01-01"}


def asking(name):
    return rulegen.consult(rulegen.parse(WARD), {n: v for n, v in AT_RISK.items() if n != name})


@pytest.mark.parametrize("name", AT_RISK)
@pytest.mark.parametrize("words", ["don't know", "I don\u2019t know.", "Not known", "not sure"])
def test_other_words_for_unknown_are_no_answer(name, words):
    consultation = asking(name)
    consultation.answer(words)
    assert consultation.conclusion.decision.needs == (name,)


@pytest.mark.parametrize(
    ("name", "reply", "message"),
    [
        ("drug", "unkown", "do you mean unknown or unkown, just as typed"),
        ("falls", "unkown", "do you mean unknown"),
        ("falls", "33", "33 is far from the usual 0 to 3"),
        ("falls", "-1", "far from the usual"),
        ("falls", "some", "such as 2, or unknown"),
        ("born", "2955-03-01", "in the year 2955"),
    ],
)
def test_an_unlikely_answer_is_asked_back(name, reply, message):
    with pytest.raises(AskBack, match=message):
        asking(name).answer(reply)


def test_an_amount_in_thousands_is_asked_back():
    rules = rulegen.parse("INPUT pay: number [low 5600, high 107500] IF pay < 9000 THEN y = a")
    consultation = rulegen.consult(rules)
    with pytest.raises(AskBack, match="45 is far from"):
        consultation.answer("45")
    consultation.answer("3000")
    assert consultation.conclusion.decision.outcome == "a"


def test_an_unusual_number_is_taken_if_it_is_near_or_confirmed():
    for reply, confirmed in [("5", False), ("33", True)]:
        consultation = asking("falls")
        assert str(consultation) == "Falls this year? (a whole number, usually 0 to 3)"
        consultation.answer(reply, confirmed=confirmed)
        assert consultation.conclusion.decision.outcome == "review"


def test_the_conclusion_speaks_in_the_words_of_the_questions():
    consultation = asking("falls")
    consultation.answer(None)
    assert 'could change with an answer to "Falls this year?"' in str(consultation)


def test_after_an_unknown_voltage_a_car_that_clicks_is_not_asked_about_fuel():
    facts = {"smoke": "no", "fuel_leak": "no", "on_turning_key": "clicks", "battery_volts": None}
    answers = {"terminals": "clean", "headlights": None, "battery_age_years": 2}
    consultation = rulegen.consult(ROOT / "examples/car-trouble.rules", facts)
    while question := consultation.question:
        consultation.answer(answers[question.name])
    assert consultation.conclusion.decision.needs == ("battery_volts", "headlights")


def test_a_text_outside_the_usual_values_is_asked_back():
    rules = rulegen.parse("INPUT grade: text READ usual (A, B)  IF grade = A THEN y = approve")
    consultation = rulegen.consult(rules)
    with pytest.raises(AskBack, match="not one of the usual values"):
        consultation.answer("3")
    consultation.answer("b")
    assert consultation.conclusion.decision.needs == ()


@pytest.mark.parametrize(
    ("text", "known", "unknown"),
    [
        ("IF x > 1 THEN u = `a` DEFAULT u = `b` DEFAULT y = `u`", {"a": "p", "b": "q"}, {"x": 2}),
        ('IF a STARTS WITH "x" AND b STARTS WITH "x" AND a != `b` THEN y = p DEFAULT y = q',
         {}, {"a": "x1", "b": "x2"}),
    ],
)  # fmt: skip
def test_texts_that_no_rule_names_can_still_differ(text, known, unknown):
    rules = rulegen.parse(text)
    assert rules.explain(known).decision.needs == tuple(unknown)
    dialogue = rulegen.consult(rules, known)
    while dialogue.question:
        dialogue.answer(unknown[dialogue.question.name], confirmed=True)
    assert dialogue.conclusion.decision.outcome == "p"


def test_what_was_not_asked_is_not_added_up_as_a_blank():
    rules = rulegen.parse("""
    LET ratio = debt / income
    IF age >= 80 OR falls > 2 THEN score += 9
    IF weight < 50 OR weight IS MISSING THEN score += 2
    IF ratio IS MISSING THEN score += 1
    IF score >= 5 THEN risk = high
    DEFAULT risk = low
    """)
    text = str(rulegen.consult(rules, facts={"age": 85}))
    assert "score is between 9 and 12; so far:" in text
    assert "+9  #1: IF age >= 80 OR falls > 2  [age = 85, falls was not asked]" in text
    assert "score = " not in text and "MISSING" not in text and "is missing" not in text


def test_a_name_that_is_a_question_gets_no_second_mark():
    rules = rulegen.parse("INPUT `On oxygen?`: boolean\nIF `On oxygen?` THEN y = a\nDEFAULT y = b")
    question = rulegen.consult(rules).question
    assert (question.text, str(question)) == ("On oxygen?", "On oxygen? (yes / no)")
