"""Free text and sparse counts as bags of words."""

from collections import Counter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

import rulewood as rw
from rulewood.errors import RulewoodError
from rulewood.models.labelled import labelled
from rulewood.tables import Reading, Roles, bags, load, prepare
from rulewood.tables.columns import Numbers, from_values

ROWS = 60
SENTENCES = [
    f"the parcel number p{at} came {('late', 'early')[at % 2]} again" for at in range(ROWS)
]
LABELS = ["bad", "good"] * (ROWS // 2)
COUNTS = np.array([[2, 0, 0, 1], [0, 0, 3, 0], [0, 0, 0, 0], [1, 0, 1, 0]])


def encoded(texts, **roles):
    return prepare(texts, Roles(target=np.arange(len(texts)) % 2, **roles), texts=True)


def spelled(schema, rows):
    """Each row's words and their counts; None where it has no text."""
    (column,) = schema.texts
    starts, words, counts, known = rows.bags[column.name]
    assert rows.values.shape[1] == len(known) == len(starts) - 1
    pairs = [(column.levels[word], count) for word, count in zip(words, counts, strict=True)]
    return [dict(pairs[starts[at] : starts[at + 1]]) if it else None for at, it in enumerate(known)]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.text("abAB01_ -'.\t\n", max_size=30), max_size=8), st.booleans())
def test_ascii_words_are_those_of_scikit_learn(texts, batched):
    texts = ["one word", *texts, *texts[:2], "One, one"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bags, "BATCH", 20 if batched else 10**6)
        table = encoded(texts)
        again = load(texts, table.schema).cells([])
    peer = CountVectorizer().fit(texts)
    assert table.schema.texts[0].levels == tuple(peer.get_feature_names_out())
    expected = [Counter(peer.build_analyzer()(it)) if it.strip() else None for it in texts]
    assert spelled(table.schema, table) == spelled(table.schema, again) == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Caf\u00e9 CAFE\u0301 \uff43\uff41\uff46\u00e9", "café café café"),
        ("Straße STRASSE İstanbul", "strasse strasse istanbul"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("مَرْحَبًا بكم", "مَرْحَبًا بكم"),
        ("한국어 문장", "한국어 문장"),
        ("新iPhone很好。差", "新 iphone 很 好 很好 差"),
        ("ดีมาก", "ดี ม า ก ดีม มา าก"),
        ("half\ud800pair\u00a0no\u200bspace", "half pair no space"),
    ],
)
def test_words_in_any_script(text, words):
    table = encoded([text, "plain"])
    assert spelled(table.schema, table)[0] == Counter(words.split())


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (SENTENCES, "text"),
        (SENTENCES[:4], "text"),
        ([f"Chapter {chr(65 + at % 26)}{at}" for at in range(ROWS)], "text"),
        ([f"这个商品{chr(0x4E00 + at)}很好" for at in range(ROWS)], "text"),
        (SENTENCES[:20] + [""] * 200, "text"),
        (SENTENCES[:3] * 20, "category"),
        (pd.Categorical(SENTENCES[:6]), "category"),
        ([f"{1 + at % 28} Mar {1960 + at}" for at in range(ROWS)], "date"),
        ([f"{at * at} kg" for at in range(ROWS)], "number"),
        ([f"key-{at}-x" for at in range(ROWS)], None),
    ],
)
def test_which_columns_are_text(cells, kind):
    schema = prepare({"c": cells, "y": np.arange(len(cells)) % 2}, texts=True).schema
    assert [it.kind for it in schema.columns + schema.texts] == ([kind] if kind else [])


@pytest.mark.parametrize("types", [{}, {"note": "text"}])
def test_other_methods_set_text_aside(notes, types):
    table = prepare({"note": SENTENCES, "n": [1, 5] * 30, "y": LABELS}, Roles(types=types))
    assert (table.schema.texts, table.bags, list(table.aside)) == ((), {}, ["note"])
    assert "'bayes' reads" in notes.text


def test_declared_text_beside_other_columns(save):
    path = save("tag,n,y\nred,1,a\nred big,2,\n007,3,b\nN/A,4,a\nnone,5,b\n")
    roles = Roles(types={"tag": "text"})
    table = prepare(path, roles, Reading(na_values=["none"]), texts=True)
    assert table.schema.texts[0].levels == ("007", "red")
    assert spelled(table.schema, table) == [{"red": 1}, {"007": 1}, None, None]
    cells = load(save("n,TAG\n1,007\n2,new\n3,\n", "new.csv"), table.schema).cells([0])
    assert spelled(table.schema, cells) == [{"007": 1}, {}, None]
    assert spelled(table.schema, load([], table.schema).cells([0])) == []
    assert rw.read(path, types=roles.types)["tag"][2] == "007"
    with pytest.raises(RulewoodError, match="needs the column 'tag'"):
        load({"n": 1}, table.schema).cells([0])


def test_labelled_rows_keep_their_words():
    model = rw.learn({"note": SENTENCES, "y": LABELS}, method="bayes")
    rows = labelled(
        model, {"note": ["late", "came", "the", "early"], "y": ["bad", None, "x", "good"]}
    )
    assert spelled(model.schema, rows.cells) == [{"late": 1}, {"the": 1}, {"early": 1}]
    assert spelled(model.schema, rows.table()) == [{"late": 1}, {"early": 1}]


@pytest.mark.parametrize("form", [list, tuple, np.array, pd.Series, pl.Series])
def test_strings_alone_are_documents(form):
    fitted = rw.NaiveBayesClassifier().fit(form(SENTENCES), LABELS)
    model = rw.learn(form(SENTENCES), LABELS, method="bayes")
    for it in fitted, model:
        assert it.predict(form(["so early", "LATE!"])).tolist() == ["good", "bad"]
    with pytest.raises(RulewoodError, match="not one text"):
        fitted.predict("so early")


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
@pytest.mark.parametrize("face", ["array", "matrix"])
def test_sparse_counts(layout, face):
    matrix = getattr(sparse, f"{layout}_{face}")(COUNTS)
    table = encoded_counts(matrix, weights=[1, 0, 1, 1])
    expected = [{"x0": 2, "x3": 1}, {"x2": 3}, {}, {"x0": 1, "x2": 1}]
    assert spelled(table.schema, table) == expected[:1] + expected[2:]
    for rows in matrix, COUNTS, COUNTS.tolist():
        assert spelled(table.schema, load(rows, table.schema).cells([])) == expected


def encoded_counts(matrix, **roles):
    return prepare(matrix, Roles(target=np.arange(matrix.shape[0]) % 2, **roles), texts=True)


def test_untidy_counts_are_summed_and_left_as_they_were():
    matrix = sparse.csr_array(([1.0, 0.0, 2.0], [1, 0, 1], [0, 3, 3]), shape=(2, 200_000))
    table = encoded_counts(matrix)
    assert spelled(table.schema, table) == [{"x1": 3}, {}]
    assert matrix.data.tolist() == [1, 0, 2]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (sparse.eye(3), "3 columns, but the model expects 4"),
        (sparse.csr_array([[0, 0, 0, 1], [0, -1, 0, 0]]), "row 2, column 'x1' holds -1"),
        (sparse.csr_array([[0, 0, np.nan, 1]]), "holds nan"),
        (sparse.csr_array([[0, 0, np.inf, 1]]), "holds inf"),
        (sparse.csr_array([[0, 0, 1j, 1]]), "real numbers"),
        (["some words"], "matrix"),
        ({"x0": 1}, "matrix of counts"),
    ],
)
def test_bad_counts_are_refused(rows, message):
    with pytest.raises(RulewoodError, match=message):
        load(rows, encoded_counts(sparse.csr_array(COUNTS)).schema).cells([])


def test_a_tree_refuses_counts():
    with pytest.raises(RulewoodError, match="only by the method 'bayes'"):
        rw.TreeClassifier().fit(sparse.dok_array(COUNTS), [0, 1, 0, 1])


@pytest.mark.parametrize("dtype", ["int8", "int64", "float32"])
@pytest.mark.parametrize("levels", [[0, 1, 2], [-100, 3, 100]])
def test_long_columns_of_codes(dtype, levels):
    values = np.random.default_rng(0).choice(levels, 500).astype(dtype)
    coded = Numbers(values, whole=True).coded()
    assert coded.labels == levels
    assert np.array_equal(coded.spread(levels), values)


def test_long_polars_categorical_has_only_its_own_levels():
    cells = pl.Series(["other", *["b", None, "a"] * 100], dtype=pl.Categorical)[1:]
    coded = from_values(cells)
    assert sorted(coded.labels) == ["a", "b"]
    assert [[*coded.labels, None][code] for code in coded.codes] == cells.to_list()
