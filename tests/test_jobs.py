"""Three whole jobs on real data, by the commands that the tutorial teaches."""

import csv
import io
import json
import re
from pathlib import Path

import polars as pl
import pytest
from export_runners import in_postgres, in_sqlite

from rulewood.cli import run


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)

    def call(*words):
        status = run([str(word) for word in words])
        out, err = capfd.readouterr()
        assert status == 0, err
        return out

    return call


@pytest.mark.parametrize(("dialect", "query"), [("sqlite", in_sqlite), ("postgres", in_postgres)])
def test_churn_from_the_file_to_a_report_and_a_database(command, data, dialect, query):
    file = data / "messy/telco-churn.csv"
    out = command("learn", file, "--report", "churn.html", "-o", "churn.json")
    auc, page = re.search(r"AUC +(\S+)", out)[1], Path("churn.html").read_text("utf-8")
    assert float(auc) > 0.78 and auc in page and "Scored on 2,113 rows" in page
    assert "seem to be the rows that the model learned from" not in page

    sql = command("export", "churn.json", "--to=sql", "--dialect", dialect, "--keep=customerID")
    # As a database's own loader leaves the file: every column is text.
    found = {row[-1]: row[:3] for row in query(sql, pl.read_csv(file, infer_schema=False))}
    predicted = command("predict", "churn.json", file, "--keep=customerID")
    rows = list(csv.DictReader(io.StringIO(predicted)))
    assert len(rows) == len(found) == 7043
    for row in rows:
        label, _, chance = found[row["customerID"]]
        assert label == row["prediction"] and abs(chance - float(row["p_Yes"])) < 1e-9


def test_thyroid_diagnosis_with_costs(command, data):
    stem, test = data / "c45/allhypo", data / "c45/allhypo.test"
    ill = [f"{kind} hypothyroid" for kind in ("primary", "compensated", "secondary")]
    lines = test.read_text().splitlines()
    actual = [line.split(",")[-1].strip(" .") for line in lines if "," in line]

    def price(label, prediction):
        return 20 if label in ill and prediction == "negative" else int(label != prediction)

    costs = [f"--costs={label}:negative=20" for label in ill]
    out = command("learn", stem, "--test", test, *costs, "--json", "-o", "model.json")
    rows = json.loads(command("predict", "model.json", test, "--json"))
    classes = [*ill, "negative"]
    for row in rows:
        expected = {it: sum(row[f"p_{c}"] * price(c, it) for c in classes) for it in classes}
        assert row["prediction"] == min(expected, key=expected.get)
    paid = sum(price(label, row["prediction"]) for label, row in zip(actual, rows, strict=True))
    assert json.loads(out)["evaluation"]["cost"] == pytest.approx(paid / len(actual))
    assert paid < min(sum(price(label, always) for label in actual) for always in classes) / 10
    assert "taken for negative costs 20" in command("show", "model.json")


def test_a_lesson_on_the_weather_has_the_textbooks_figures(command):
    weather = Path(__file__).parents[1] / "examples/weather.csv"
    working, tree = command("learn", weather, "--method=id3", "--trace", "--cv=0").split("play: ")
    root = working.split("Node 2")[0]
    # Quinlan (1986): 0.940 bits at the root, and gains of 0.246 and 0.048.
    assert "entropy 0.940" in root and "Split on outlook" in root
    assert re.search(r"outlook .* 0\.246\d", root) and re.search(r"windy .* 0\.048\d", root)
    assert tree.startswith("5 leaves")
