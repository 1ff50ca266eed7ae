"""Every export of every learner's model, run for real, gives what `predict` gives."""

from contract.terms import clause
from export_runners import by_pmml, by_python, by_sql, by_swi, drawn
from export_samples import assert_agrees, sample

from rulewood.exporters import FORMATS


def agrees(run, learner, step=1):
    model, frame = sample(learner.name)
    assert_agrees(model, frame[::step], run(model, frame[::step]))


@clause
def test_sql_in_sqlite(learner):
    agrees(by_sql("sqlite"), learner)


@clause
def test_sql_in_duckdb(learner):
    agrees(by_sql("duckdb"), learner)


@clause
def test_sql_in_postgres(learner):
    agrees(by_sql("postgres"), learner)


@clause
def test_python(learner):
    agrees(by_python, learner)


@clause
def test_pmml(learner):
    agrees(by_pmml, learner)


@clause
def test_prolog(learner):
    agrees(by_swi, learner)


@clause
def test_dot(learner):
    model = sample(learner.name)[0]
    boxes, arrows = drawn(model)
    assert len(boxes) == len(arrows) + 1 == len(model.nodes)
    leaves = [box[0].split(" ", 1) for box in boxes if box[0].startswith("#")]
    lines = {line.split()[-1]: line for line in str(model).splitlines() if line.strip()}
    assert len(leaves) == model.size and all(said in lines[number] for number, said in leaves)


def test_each_format_has_its_clause():
    assert {name.split("_")[1] for name in globals() if name.startswith("test_")} >= set(FORMATS)
