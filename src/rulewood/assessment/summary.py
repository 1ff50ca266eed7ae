"""An evaluation as text."""

from typing import TYPE_CHECKING

import numpy as np

from rulewood.arrays import Floats, Ints
from rulewood.layout import columns_text
from rulewood.models.wording import label_text, rounded_text
from rulewood.notes import figure

if TYPE_CHECKING:
    from rulewood.assessment.evaluation import Evaluation

MATRIX_WIDTH = 130
LISTED_CLASSES = 40
LISTED_CONFUSIONS = 10
UNDEFINED = "-"


def evaluation_text(scores: "Evaluation") -> str:
    heading = scores.basis[0].upper() + scores.basis[1:]
    if scores.rmse is not None and scores.mae is not None:
        plain = rounded_text(scores.baseline, 4)
        rows = [
            [
                "RMSE",
                f"{rounded_text(scores.rmse, 4)}  (predicting the mean: {plain})",
            ],
            ["MAE", rounded_text(scores.mae, 4)],
            ["R²", score_text(scores.r2, ".3f")],
        ]
        return f"{heading}\n\n{columns_text(rows, left=2)}"
    low, high = scores.interval or (0, 1)
    beside = f"95% interval {low:.1%} to {high:.1%}; majority baseline {scores.baseline:.1%}"
    ranked = (
        "mean over classes" if scores.positive is None else f"for {label_text(scores.positive)}"
    )
    rows = [
        ["Accuracy", f"{scores.accuracy:.1%}  ({beside})"],
        ["Kappa", score_text(scores.kappa, ".3f")],
        ["Log loss", score_text(scores.log_loss, ".3f")],
        ["AUC", f"{score_text(scores.auc, '.3f')}  ({ranked})"],
        ["Lift", f"{score_text(scores.lift, '.2f')}  (likewise, in the top tenth)"],
    ]
    if scores.cost is not None:
        rows.insert(1, ["Cost", f"{rounded_text(scores.cost, 4)}  (for each {scores.unit})"])
    return f"{heading}\n\n{columns_text(rows, left=2)}\n\n{_classes_text(scores)}"


def commonest_classes(confusion: Floats, most: int) -> tuple[Ints, int]:
    """Of the classes that occur or are predicted: so many, in order, and how many are left out."""
    actual = confusion.sum(axis=1)
    occurring = np.flatnonzero(actual + confusion.sum(axis=0))
    shown = np.sort(occurring[np.argsort(-actual[occurring], kind="stable")[:most]])
    return shown, len(occurring) - len(shown)


def _classes_text(scores: "Evaluation") -> str:
    """Each class's precision and recall, beside its row of the confusion matrix if that fits."""
    confusion = np.array(scores.confusion)
    actual = confusion.sum(axis=1)
    shown, left_out = commonest_classes(confusion, LISTED_CLASSES)
    labels = [label_text(label) for label in scores.classes]
    rates = [["Class", f"{scores.unit.title()}s", "Precision", "Recall"]] + [
        [
            labels[at],
            figure(actual[at]),
            score_text(scores.precision[at], ".1%"),
            score_text(scores.recall[at], ".1%"),
        ]
        for at in shown
    ]
    text = columns_text(rates)
    if left_out:
        text += f"\n... and {left_out:,} rarer classes"
    else:
        for numbered in (False, True):
            heads = [str(number + 1) if numbered else labels[at] for number, at in enumerate(shown)]
            matrix = [["Actual \\ predicted", *heads]] + [
                [f"{head} {labels[at]}" if numbered else head, *map(figure, confusion[at, shown])]
                for head, at in zip(heads, shown, strict=True)
            ]
            if (table := columns_text(matrix)).index("\n") <= MATRIX_WIDTH:
                return f"{text}\n\n{table}"
    np.fill_diagonal(confusion, 0)
    worst = np.argsort(-confusion, axis=None, kind="stable")[:LISTED_CONFUSIONS]
    mistakes = [
        [labels[at], labels[said], figure(confusion[at, said])]
        for at, said in zip(*np.unravel_index(worst, confusion.shape), strict=True)
        if confusion[at, said]
    ]
    table = columns_text([["Actual", "Predicted", f"{scores.unit.title()}s"], *mistakes], left=2)
    return f"{text}\n\nThe commonest mistakes (the confusion matrix is too wide to print)\n{table}"


def score_text(value: float | None, form: str) -> str:
    return UNDEFINED if value is None else format(value, "z" + form)
