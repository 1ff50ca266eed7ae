import json
from pathlib import Path

import pytest

from rulewood.errors import RulewoodError
from rulewood.logic.proof import Proof
from rulewood.logic.theory import Theory

SAVED = Path(__file__).with_name("1-proof.json")
RULES = """:- op(700, xfx, owes).
ann owes f(2.0, "é", 100000000000000000000, _).
fee(P, F) :- P owes _, ( club(P) -> F = 0 ; member(F, [5, 6]) ), !.
club(bob).
"""
TEXT = """P = ann
F = 5
fee(ann, 5)  [rule theory:3]
  ann owes f(2.0, "é", 100000000000000000000, _G1)  [fact theory:2]
  \\+ club(ann)  [negation]
  member(5, [5, 6])  [built-in]"""


def test_a_proof_reads_the_same_after_saving(tmp_path):
    Theory(RULES).prove("fee(P, F)").save(tmp_path / "p.json")
    for proof in Theory(RULES).prove("fee(P, F)"), *map(Proof.load, (tmp_path / "p.json", SAVED)):
        assert str(proof) == TEXT
        assert (proof.query, proof.bindings) == ("fee(P, F)", {"P": "ann", "F": "5"})
        assert [it["depth"] for it in proof.to_dict()["steps"]] == [0, 1, 1, 1]


def test_a_deep_proof_with_shared_lists_stays_small(tmp_path):
    proof = Theory("w([]). w([_|T]) :- w(T).").prove("numlist(1, 5000, L), w(L)")
    proof.save(path := tmp_path / "p.json")
    assert path.stat().st_size < 100 * 5000
    assert Proof.load(path).text(50) == proof.text(50)
    assert proof.text(50).endswith("and 4,952 more steps")


@pytest.mark.parametrize(
    "change",
    [
        {"version": 2},
        {"format": "other"},
        {"query": 999},
        {"terms": [[0, 0]]},
        {"steps": [[0, "fact", "", 1]]},
        {"operators": [[5000, "xfx", "a"]]},
    ],
)
def test_damage_is_refused(tmp_path, change):
    (path := tmp_path / "p.json").write_text(json.dumps(json.loads(SAVED.read_bytes()) | change))
    with pytest.raises(RulewoodError, match=r"damaged|later release"):
        Proof.load(path)
