"""The rule learners beside their peers: accuracy and size, ranking, speed, and growth with rows.

python benchmarks/rules.py [classes] [ranking] [speed] [growth]
"""

import logging
import sys
from functools import partial

import numpy as np
import polars as pl
from accuracy import REFERENCE, folded, geometric, lead, ranked, show
from peers import c50, fastest, weka
from sklearn.model_selection import StratifiedKFold
from workloads import DATA, bank_marketing, generated, split

import rulewood as rw

RIVALS = {
    "rules": "c50-rules",
    "c45-rules": "weka-PART",
    "ripper": "weka-JRip",
    "oner": "weka-OneR",
    "prism": None,
    "hyperpipes": None,
}


def conditions(model):
    return sum(len(rule.conditions) for rule in model.rules)


def classes():
    peers = pl.read_csv(REFERENCE / "classification.csv")
    frames = {name: rw.read(DATA / f"uci/{name}.arff") for name in sorted(peers["set"].unique())}
    lines = [
        ["Sets", "Method", "Accuracy", "Rules", "Conditions", "Peer", "Accuracy", "Rules", "Lead"]
    ]
    for method, rival in RIVALS.items():
        results = []
        for name, frame in frames.items():
            folds = StratifiedKFold(10, shuffle=True, random_state=0)
            # Weka keeps zoo's column of names, which Rulewood sets aside as an identifier.
            kept = {"animal": "category"} if (method, name) == ("oner", "zoo") else {}
            y, said, models = folded(frame, folds, method=method, types=kept)
            sizes = np.mean([(model.size, conditions(model)) for model in models], axis=0)
            theirs = peers.filter(set=name, learner=rival or "").select("accuracy", "size").rows()
            results.append([100 * np.mean(y == said), *sizes, *(theirs or [(None, None)])[0]])
        results = np.array(results, float)
        parts = {"odd": results[::2], "even": results[1::2]} if method == "rules" else {}
        for title, part in {**parts, "all": results}.items():
            own = f"{part[:, 0].mean():.2f}", *(f"{geometric(part[:, at]):.1f}" for at in (1, 2))
            theirs = f"{part[:, 3].mean():.2f}", f"{geometric(part[:, 4]):.1f}".replace("nan", "")
            beside = (rival, *theirs, lead(part[:, 0], part[:, 3])) if rival else [""] * 4
            lines.append([f"{title} ({len(part)})", method, *own, *beside])
    show(*lines)


def ranking():
    telco, bank = rw.read(DATA / "messy/telco-churn.csv"), bank_marketing()
    jobs = {
        "bank-marketing, 12 rules": (bank, {"method": "rules", "max_rules": 12}),
        "bank-marketing, no setting": (bank, {"method": "rules"}),
        "telco-churn, 8 rules": (telco, {"method": "rules", "max_rules": 8}),
    }
    ranked(jobs)


def speed():
    rivals = {
        "rules": partial(c50, model="rules"),
        "ripper": partial(weka, classifier="rules.JRip"),
    }
    tables = {
        "rules": ["adult", "census-income", "letter", "flights"],
        "ripper": ["adult", "letter"],
    }
    heads = "Seconds", "Accuracy", "Rules"
    lines = [["Table", "Method", *heads, "Conditions", *(f"Peer: {it}" for it in heads), "Times"]]
    for method, names in tables.items():
        for name in names:
            train, test = split(name)
            rw.learn(train[:2000], method=method)
            seconds, model = fastest(partial(rw.learn, train, method=method))
            own = f"{seconds:.3f}", f"{rw.evaluate(model, test).accuracy:.2%}", model.size
            theirs = [""] * 4
            if peer := rivals[method](train, test):
                ratio = f"{peer.seconds / seconds:.1f}"
                theirs = f"{peer.seconds:.2f}", f"{peer.accuracy:.2%}", peer.size, ratio
            lines.append([name, method, *own, conditions(model), *theirs])
    show(*lines)


def growth():
    tables = {"census-income": split("census-income")[0][:200_000], "generated": generated(200_000)}
    lines = [["Table", "Method", "Seconds", "Rules", "On ten times the rows", "Rules", "Times"]]
    for name, frame in tables.items():
        for method in RIVALS:
            rows = len(frame) // (10 if method == "prism" else 1)
            rw.learn(frame[:2000], method=method)
            (less, small), (more, large) = (
                fastest(partial(rw.learn, frame[:count], method=method))
                for count in (rows // 10, rows)
            )
            cells = f"{less:.3f}", small.size, f"{more:.3f}", large.size, f"{more / less:.1f}"
            lines.append([f"{name}, {rows // 10:,} rows", method, *cells])
    show(*lines)


if __name__ == "__main__":
    logging.getLogger("rulewood").setLevel(logging.ERROR)
    parts = {part.__name__: part for part in (classes, ranking, speed, growth)}
    for name in sys.argv[1:] or parts:
        parts[name]()
