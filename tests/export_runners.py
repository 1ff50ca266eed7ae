"""Each export run for real, giving a row of results for each row of a table."""

import atexit
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import date
from functools import cache

import pandas as pd
import polars as pl
import pytest
from logic.swi import swi

import rulewood as rw

PG_TYPES = {
    pl.Float64: "double precision",
    pl.Float32: "real",
    pl.Int64: "bigint",
    pl.String: "text",
    pl.Boolean: "boolean",
    pl.Datetime: "timestamp",
    pl.Date: "date",
}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def plain_rows(frame):
    """With dates as ISO text."""
    for row in frame.iter_rows():
        yield [str(it).removesuffix(" 00:00:00") if isinstance(it, date) else it for it in row]


def in_sqlite(query, frame):
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE data ({', '.join(map(quoted, frame.columns))})")
        marks = ", ".join("?" * frame.width)
        database.executemany(f"INSERT INTO data VALUES ({marks})", plain_rows(frame))
        return database.execute(query).fetchall()


def in_duckdb(query, frame):
    with pytest.importorskip("duckdb").connect() as database:
        database.register("data", frame.to_arrow())
        return database.execute(query).fetchall()


def in_postgres(query, frame):
    if not (address := os.environ.get("RULEWOOD_POSTGRES")):
        pytest.skip("no PostgreSQL server: set RULEWOOD_POSTGRES to a connection string")
    with pytest.importorskip("psycopg").connect(address) as database:
        columns = (
            f"{quoted(name)} {PG_TYPES[it.base_type()]}" for name, it in frame.schema.items()
        )
        database.execute("SET jit = off")
        database.execute(f"CREATE TEMPORARY TABLE data ({', '.join(columns)})")
        with database.cursor().copy("COPY data FROM STDIN") as copy:
            for row in frame.iter_rows():
                copy.write_row(row)
        return database.execute(query).fetchall()


DATABASES = {"sqlite": in_sqlite, "duckdb": in_duckdb, "postgres": in_postgres}


def by_sql(dialect):
    return lambda model, frame: DATABASES[dialect](rw.export(model, "sql", dialect=dialect), frame)


def by_python(model, frame):
    module = {}
    exec(rw.export(model, "python"), module)
    results = []
    for row in frame.iter_rows(named=True):
        chances = module["predict_proba"](row) if model.classes else {}
        segment = module["answer"](row).get("segment")
        results.append([module["predict"](row), *map(chances.get, model.classes), segment])
    return results


def by_isolated_python(model, frame, folder):
    """In an interpreter that has no packages."""
    (folder / "model.py").write_text(rw.export(model, "python"), "utf-8")
    code = "import json, sys, model; print(json.dumps([*map(model.predict, json.load(sys.stdin))]))"
    rows = json.dumps([dict(zip(frame.columns, row, strict=True)) for row in plain_rows(frame)])
    command = [sys.executable, "-S", "-E", "-W", "error", "-c", code]
    done = subprocess.run(
        command, input=rows, cwd=folder, capture_output=True, text=True, check=True
    )
    return json.loads(done.stdout)


def _term(cell):
    if isinstance(cell, str):
        return "'" + "".join(f"\\x{ord(letter):x}\\" for letter in cell) + "'"
    return f"{cell:.17e}" if isinstance(cell, float) else str(cell).lower()


def prolog_program(model, frame):
    facts = [
        f"value({case}, {_term(name)}, {_term(cell)})."
        for case, row in enumerate(plain_rows(frame))
        for name, cell in zip(frame.columns, row, strict=True)
        if cell is not None
    ]
    said = [f"class({_term(label)}, {at})." for at, label in enumerate(model.classes)]
    result = f"""
        :- dynamic class/2.
        result(Case, Result) :-
            between(0, {len(frame) - 1}, Case), answer(Case, Said, Pairs, Segment),
            ( class(Said, Own) -> true ; Own = Said ),
            findall(P, member(_-P, Pairs), Ps), append([Own|Ps], [Segment], Result).
    """
    return "\n".join([rw.export(model, "prolog"), *facts, result, *said])


def _from_prolog(model, lines):
    results = [json.loads(line) for line in lines]
    return [[model.classes[it[0]] if model.classes else it[0], *it[1:]] for it in results]


def by_swi(model, frame):
    goal = "forall(result(_, Result), (write(Result), nl))"
    return _from_prolog(model, swi(prolog_program(model, frame), goal))


def by_theory(model, frame):
    theory = rw.Theory(prolog_program(model, frame))
    proofs = (theory.prove(f"result({case}, R)") for case in range(len(frame)))
    return _from_prolog(model, [proof.bindings["R"] for proof in proofs])


@cache
def _java():
    if not shutil.which("java"):
        pytest.skip("the PMML evaluator needs Java")
    backend = pytest.importorskip("jpmml_evaluator").make_backend("py4j")
    atexit.register(backend.gateway.java_process.kill)
    return backend


def by_pmml(model, frame):
    backend, document = _java(), rw.export(model, "pmml").encode()
    evaluator = sys.modules["jpmml_evaluator"].make_evaluator(document, backend, lax=True)
    rows = [
        [it.isoformat() if isinstance(it, date) else it for it in row] for row in frame.iter_rows()
    ]
    results = evaluator.evaluateAll(pd.DataFrame(rows, columns=frame.columns, dtype=object))
    assert "errors" not in results, results["errors"].dropna().iloc[0]
    return (
        results[[it.getName() for it in evaluator.getOutputFields()]].astype(object).values.tolist()
    )


def drawn(subject):
    """The lines that Graphviz draws in each box, and on each arrow with its ends."""
    if not shutil.which("dot"):
        pytest.skip("Graphviz is not installed")
    text = rw.export(subject, "dot").encode()
    done = subprocess.run(["dot", "-Tjson"], input=text, capture_output=True, check=True)
    graph = json.loads(done.stdout)

    def lines(part):
        return [it["text"] for it in part.get("_ldraw_", ()) if it["op"] == "T"]

    arrows = [(it["tail"], it["head"], *lines(it)) for it in graph.get("edges", ())]
    return list(map(lines, graph["objects"])), arrows
