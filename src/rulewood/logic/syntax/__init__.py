"""Prolog text, read and written as SWI-Prolog does. Nothing here recurses."""

from rulewood.logic.syntax.clauses import clause_text
from rulewood.logic.syntax.operators import Operators
from rulewood.logic.syntax.reading import Read, read_goal, read_terms
from rulewood.logic.syntax.writing import key_text, term_text

__all__ = ["Operators", "Read", "clause_text", "key_text", "read_goal", "read_terms", "term_text"]
