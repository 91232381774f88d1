"""Learning and downloading, each of which must give what the public function gives."""

import io
import json

import polars as pl
import pytest

import rulegen
from rulegen.api.learning import learn_quietly
from rulegen.workbench.choices import name_controls
from tests.reporting.samples import EXAMPLES, LOANS, Html

PENGUINS = EXAMPLES / "penguins.csv"


def choices(changes=()):
    """From names such as `monotone/debt`."""
    return {json.dumps(name.split("/")): value for name, value in dict(changes).items()}


def form_of(post, changes=(), text=""):
    return Html(post("choices", text=text, choices=choices(changes))["html"])


def learn(post, changes=(), text="", status=200):
    return post("learn", status, text=text, choices=choices(changes))


def test_the_form_shows_how_each_column_was_read(connect, files):
    rows = "paid,due,kind,y,id\n" + "".join(
        f"{n % 7 or ''},2024-01-{n % 9 + 1:02},{'ab'[n % 2]},{'pq'[n % 3 > 0]},{n + 1}\n"
        for n in range(60)
    )
    form = form_of(connect("new.rules", files(rows=rows)[1]))
    assert [row[:-1] for row in form.rows[None][1:]] == [
        ["paid", "numbers", "1 to 6", "9"],
        ["due", "dates", "2024-01-01 to 2024-01-09", ""],
        ["kind", "2 categories", "a, b", ""],
        ["y", "", "the column to predict", ""],
        ["id", "", "left out: it looks like a row id", ""],
    ]
    assert "q: 40 p: 20" in form.text
    assert "(“Read as: number” in the settings of 'id' keeps it)" in form.text


def test_a_column_chosen_as_the_weight_is_no_leak(connect, files):
    rows = "x,w,y\n" + "".join(f"{n % 7},{1 + n % 2 * 4},{'pq'[n % 2]}\n" for n in range(200))
    post = connect("new.rules", files(rows=rows)[1])
    assert "gives away" in form_of(post).text
    assert "gives away" not in form_of(post, {"weight": "w"}).text


def test_a_bad_cost_is_refused_as_it_was_typed(connect, files):
    rows = "x,y\n" + "".join(f"{n % 7},{'pq'[n % 2]}\n" for n in range(60))
    refusal = learn(connect("new.rules", files(rows=rows)[1]), {"cost/p/q": "-1"}, status=422)
    assert "“Cost” of taking 'p' for 'q' must be a number, 0 or more, not '-1'" in [
        *refusal.values()
    ]


@pytest.mark.filterwarnings("ignore::rulegen.LearningWarning")
def test_a_column_that_cannot_be_read_is_left_out_until_it_is_put_right(connect, files):
    rows = "x,dose,y\n" + "".join(f"{n % 4},{n / 2 or 'lost'},{n % 4 > 1}\n" for n in range(60))
    post = connect("new.rules", files(rows=rows)[1])
    assert "“Blank if: lost” in the settings of 'dose'" in form_of(post).rows[None][2][2]
    text = learn(post)["text"]
    assert "ignore (dose)" in text
    assert "some cells cannot be read: dose" in post("figures", text=text)["panels"]["learned"]
    assert "ignore (" not in learn(post, {"missing/dose": '"a, b", lost'})["text"]


@pytest.mark.parametrize(
    ("cell", "reason"), [("a", "only one class"), ("rang about bill {}", "looks like free text")]
)
def test_a_target_that_cannot_be_learned_is_refused_at_once(connect, files, cell, reason):
    rows = "x,y\n" + "".join(f"{n % 2},{cell.format(n)}\n" for n in range(20))
    post = connect("new.rules", files(rows=rows)[1])
    assert reason in form_of(post, {"target": "y"}).text
    refusal = learn(post, {"target": "y"}, status=422)["error"]
    assert reason in refusal
    assert "--" not in refusal


@pytest.mark.parametrize(
    ("changes", "options"),
    [
        (
            {"use/island": "no", "aim": "balance", "size": "0.5"},
            {"ignore": ["island"], "balance": True, "size": 0.5},
        ),
        (
            {"aim": "min_recall", "min_recall/share": "97.5", "min_recall/class": "Chinstrap"},
            {"min_recall": {"Chinstrap": 0.975}},
        ),
        (
            {"aim": "max_rate", "cuts/bill_length_mm": "40, 45", "missing/bill_length_mm": "39.1"},
            {
                "max_rate": {"Chinstrap": 0.1},
                "cuts": {"bill_length_mm": [40, 45]},
                "missing": {"bill_length_mm": 39.1},
            },
        ),
        (
            {"recode/island": "Biscoe:west, Dream:west", "max_rules": "4"},
            {"recode": {"island": {"Biscoe": "west", "Dream": "west"}}, "max_rules": 4},
        ),
        (
            {"method": "textbook", "size": "0.5", "cost/Adelie/Gentoo": "3"},
            {"method": "textbook", "cost": {"Adelie": {"Gentoo": 3}}},
        ),
    ],
)
@pytest.mark.filterwarnings("ignore::rulegen.LearningWarning")
def test_it_learns_what_learn_does_and_again_from_what_the_file_records(
    connect, files, changes, options
):
    post = connect("new.rules", PENGUINS)
    text = learn(post, {"target": "species", **changes})["text"]
    assert text == str(rulegen.learn(PENGUINS, "species", **options))
    panels = post("figures", text=text)["panels"]
    assert "held out" in panels["learned"]
    assert "training rows" in panels["summary"]
    assert learn(connect("new.rules", PENGUINS), text=text)["text"] == text
    assert post("figures", text=f"{text}INPUT x: number")["panels"]["learned"] == ""


@pytest.mark.filterwarnings("ignore::rulegen.LearningWarning")
def test_a_scaled_card_is_learned_and_its_options_remembered(connect, files):
    pl.read_csv(EXAMPLES / "loans.csv").head(800).write_csv(table := files()[1])
    changes = {"method": "points", "scale": "600 50 20", "reasons": "2", "special/age": "19, 20"}
    text = learn(connect("new.rules", table), changes)["text"]
    options = {"scale": (600, 50, 20), "reasons": 2, "special": {"age": [19, 20]}}
    assert text == str(rulegen.learn(table, method="points", **options))
    assert learn(connect("new.rules", table), text=text)["text"] == text


@pytest.mark.filterwarnings("ignore::rulegen.LearningWarning")
def test_the_held_out_auc_is_the_one_that_learn_prints(connect, files):
    pl.read_csv(EXAMPLES / "loans.csv").head(400).write_csv(table := files()[1])
    post = connect("new.rules", table)
    text = learn(post, {"method": "points"})["text"]
    shown = Html(post("figures", text=text)["panels"]["learned"]).text
    auc = learn_quietly(table, method="points")[1].to_dict()["estimate"]["auc"]
    assert f"ranks them correctly {auc:.1%} of the time" in shown


def test_a_target_named_at_launch_is_the_only_one_offered(connect, files):
    form = connect("new.rules", files()[1], target="Housing")("choices", text="")["html"]
    assert Html(form.partition("</select>")[0]).text.endswith("predict housing")


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("monotone needs a size, or max_rules", "“Direction” needs a size, or “Most rules”"),
        ("try a smaller --size", "try a smaller “Length”"),
        (
            "use --method points, or --balance",
            "use “A score”, or “Giving every class the same weight”",
        ),
        ("(--missing 'net pay=n/a')", "(“Blank if: n/a” in the settings of 'net pay')"),
        ("give --type x=category.", "give “Read as: category” in the settings of 'x'."),
        ("the file's '--size' has --budget", "the file's '--size' has --budget"),
    ],
)
def test_messages_name_the_control(message, shown):
    assert name_controls(message) == shown


def test_downloads_are_of_the_text_in_the_editor(launch, files):
    rules, rows = files()
    workbench, text = launch(rules, rows), LOANS.replace("5000", "3500")
    client, edited = workbench.app.test_client(), rulegen.parse(text)

    def download(status=200, **body):
        headers = {"Origin": workbench.url.rsplit("/", 2)[0]}
        answer = client.post(
            f"{workbench.url}download", json={"text": text, **body}, headers=headers
        )
        assert answer.status_code == status
        return answer.data

    assert "loans.rules on rows.csv" in Html(download(kind="report", text=LOANS).decode()).text
    report = Html(download(kind="report").decode()).text
    assert "loans.rules (unsaved text) on rows.csv" in report
    assert "Accuracy 80.0%" in report
    expected = edited.predict(rows)["prediction"].to_list()
    for kind, read in (("csv", pl.read_csv), ("xlsx", pl.read_excel)):
        assert read(io.BytesIO(download(kind=kind)))["prediction"].to_list() == expected
    query = download(kind="sql", dialect="duckdb", table="applicants").decode()
    assert query.endswith(
        rulegen.export(edited, "sql", dialect="duckdb", table="applicants")[-200:]
    )
    assert "3500" in query
    assert b"must be mended" in download(422, kind="report", text="IF")
