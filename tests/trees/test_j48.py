"""c45 against the trees that Weka's J48 printed for the public data sets."""

import re

import pytest

import rulewood as rw
from rulewood.models.conditions import Interval

LINE = re.compile(r"((?:\|   )*)(.+?) (<=|>|=) (.+?)(?:: (.+) \(([\d.]+)(?:/([\d.]+))?\))?")


def read_j48(path):
    lines = path.read_text().split("\n\n")[1].splitlines()
    return [LINE.fullmatch(line).groups() for line in lines]


def agrees(tree, expected):
    branches = list(tree.walk())
    if len(branches) != len(expected):
        return False
    for (node, depth, condition), line in zip(branches, expected, strict=True):
        indent, name, operator, value, label, rows, errors = line
        if isinstance(condition, Interval):
            bound = condition.high if operator == "<=" else condition.low
            same = operator != "=" and bound == pytest.approx(float(value), abs=1e-6)
        else:
            same = operator == "=" and condition.column.levels[condition.codes[0]] == value.strip()
        same &= (depth, condition.column.name) == (len(indent) // 4, name.strip())
        same &= tree.is_leaf[node] == (label is not None)
        if same and label is not None:
            wrong = tree.rows[node] - tree.stats[node].max()
            same = tree.classes[tree.decisions[node]] == label.strip()
            same &= (tree.rows[node], wrong) == pytest.approx(
                (float(rows), float(errors or 0)), abs=0.011
            )
        if not same:
            return False
    return True


def test_c45_gives_j48s_trees(data):
    references = sorted((data.parent / "reference" / "j48").glob("*.txt"))
    assert len(references) == 40
    different = []
    for path in references:
        table = data / "uci" / f"{path.stem}.arff"
        model = rw.learn(table, method="c45")
        stated = re.search(r"right: (\d+) of (\d+)", path.read_text())
        right = not stated or round(rw.evaluate(model, table).accuracy * int(stated[2])) == int(
            stated[1]
        )
        if not (agrees(model, read_j48(path)) and right):
            different.append(path.stem)
    # J48 takes values within 1e-5 of each other as equal, and glass has such values.
    assert different == ["glass"]
