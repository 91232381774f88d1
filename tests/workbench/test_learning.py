"""Learning and downloading, each of which must give what the public function gives."""

import io

import polars as pl
import pytest

import rulegen
from tests.reporting.samples import EXAMPLES, LOANS, Html

PENGUINS = EXAMPLES / "penguins.csv"


def test_the_form_shows_how_each_column_was_read(connect, files):
    rows = "id,paid,due,kind,y\n" + "".join(
        f"{n + 1},{n % 7 or ''},2024-01-{n % 9 + 1:02},{'ab'[n % 2]},{'pq'[n % 3 > 0]}\n"
        for n in range(60)
    )
    form = Html(connect("new.rules", files(rows=rows)[1])("choices")["html"])
    assert form.rows[None][1:] == [
        ["id", "left out: it looks like a row id"],
        ["paid", "numbers", "1 to 6", "9"],
        ["due", "dates", "2024-01-01 to 2024-01-09", ""],
        ["kind", "2 categories", "a, b", ""],
        ["y", "the column to predict"],
    ]
    assert "q: 40 p: 20" in form.text


@pytest.mark.filterwarnings("ignore::rulegen.LearningWarning")
def test_a_column_that_cannot_be_read_is_named_and_left_out(connect, files):
    rows = "x,dose,y\n" + "".join(f"{n % 4},{n / 2 or '<1'},{n % 4 > 1}\n" for n in range(60))
    post = connect("new.rules", files(rows=rows)[1])
    assert "left out: it cannot be read" in Html(post("choices")["html"]).rows[None][2][1]
    answer = post("learn", target="y")
    assert "ignore (dose)" in answer["text"]
    assert "some cells cannot be read: dose" in answer["html"]


def test_a_target_that_cannot_be_learned_is_refused_at_once(connect, files):
    post = connect("new.rules", files(rows="x,y\n1,a\n2,a\n")[1])
    assert "only one class" in post("choices", target="y")["html"]
    assert "only one class" in post("learn", 422, target="y")["error"]


@pytest.mark.parametrize(
    ("choices", "options"),
    [
        ({"ignore": ["island"]}, {"ignore": ["island"]}),
        ({"aim": "balance"}, {"balance": True}),
        (
            {"aim": "min_recall", "min_recall": "97.5", "min_recall_class": "Chinstrap"},
            {"min_recall": {"Chinstrap": 0.975}},
        ),
        ({"aim": "max_rate", "max_rate_class": "Gentoo"}, {"max_rate": {"Gentoo": 0.1}}),
    ],
)
@pytest.mark.filterwarnings("ignore::rulegen.LearningWarning")
def test_it_learns_what_learn_does(connect, files, choices, options):
    post = connect("new.rules", PENGUINS)
    answer = post("learn", target="species", **choices)
    assert answer["text"] == str(rulegen.learn(PENGUINS, "species", **options))
    assert "held out" in answer["html"]
    assert "training rows" in post("figures", text=answer["text"])["panels"]["summary"]


def test_learning_again_starts_from_what_the_file_remembers(connect, files):
    rules, rows = files("LEARNED ignore (city)\nIF income > 1 THEN housing = own")
    tags = Html(connect(rules, rows)("choices")["html"]).tags
    assert [a["value"] for _, a in tags if "selected" in a] == ["housing"]
    assert [a["value"] for _, a in tags if a.get("name") == "use" and "checked" in a] == [
        "income",
        "risk",
    ]


def test_a_target_named_at_launch_is_the_only_one_offered(connect, files):
    form = connect("new.rules", files()[1], target="Housing")("choices")["html"]
    assert Html(form.partition("</select>")[0]).text.endswith("predict? housing")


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

    assert "loans.rules on rows.csv" in (report := Html(download(kind="report").decode()).text)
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
