"""Time Naive Bayes on 100,000 documents beside scikit-learn's CountVectorizer with MultinomialNB.

Run `python benchmarks/documents.py`. Each side learns from the documents and then predicts them
all. They are generated: words by Zipf's law, with capitals and punctuation. The script exits with 1
if the target is missed or the two sides disagree.
"""

import argparse
import sys
import time

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import rulewood as rw

LEAST_TIMES, LEAST_AGREEMENT = 2.0, 0.999
VOCABULARY, CLASSES = 50_000, 4
LATIN, CYRILLIC = "abcdefghijklmnopqrstuvwxyz", "абвгдежзиклмнопрстуфхцчшэюя"
# The mean number of words in a document, and their letters.
KINDS = {"short": (15, LATIN), "long": (150, LATIN), "cyrillic": (15, CYRILLIC)}


def generate(count, length, letters):
    """Documents and their labels. Each class takes a tenth of its words from a range of its own."""
    random = np.random.default_rng(0)
    spelled = random.choice(list(letters), (VOCABULARY, 10)).tolist()
    sizes = random.integers(2, 11, VOCABULARY)
    words = ["".join(word[:size]) for word, size in zip(spelled, sizes, strict=True)]
    forms = pl.Series([*words, *(word.title() for word in words), *(f"{word}," for word in words)])
    labels = random.integers(0, CLASSES, count)
    rows = np.repeat(np.arange(count), 1 + random.poisson(length - 1, count))
    ranks = (VOCABULARY ** random.random(len(rows))).astype(int)
    ranks = (ranks + 100 * labels[rows] * (random.random(len(rows)) < 0.1)) % VOCABULARY
    ranks += VOCABULARY * random.choice(3, len(rows), p=[0.8, 0.1, 0.1])
    texts = pl.DataFrame({"row": rows, "word": forms.gather(ranks)})
    texts = texts.group_by("row", maintain_order=True).agg(pl.col("word").str.join(" "))
    return texts["word"].to_list(), np.array([f"class {at}" for at in range(CLASSES)])[labels]


def scikit_learn(texts, labels):
    return make_pipeline(CountVectorizer(), MultinomialNB()).fit(texts, labels).predict(texts)


def library(texts, labels):
    table = {"text": texts, "label": labels}
    return rw.learn(table, method="bayes").predict(table)


def estimator(texts, labels):
    return rw.NaiveBayesClassifier().fit(texts, labels).predict(texts)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(KINDS), help=f"any of {', '.join(KINDS)}")
    parser.add_argument("--documents", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    sides, missed = (scikit_learn, library, estimator), False
    for kind in arguments.kinds:
        texts, labels = generate(arguments.documents, *KINDS[kind])
        best, answers = dict.fromkeys(sides, np.inf), {}
        for side in sides:
            side(texts[:1000], labels[:1000])  # imports and compiling
        for side in sides * arguments.repeats:
            start = time.perf_counter()
            answers[side] = side(texts, labels)
            best[side] = min(best[side], time.perf_counter() - start)
        print(f"{kind}: scikit-learn {best[scikit_learn]:.2f} s")
        for side in sides[1:]:
            times = best[scikit_learn] / best[side]
            same = np.mean(answers[side] == answers[scikit_learn])
            print(f"  {side.__name__} {best[side]:.2f} s, {times:.1f} times; {same:.2%} alike")
            missed |= times < LEAST_TIMES or same < LEAST_AGREEMENT
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
