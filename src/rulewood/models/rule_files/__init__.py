"""Reading a first-match rule list from text: one that was printed, edited or written by hand."""

from rulewood.models.rule_files.reader import read_rules

__all__ = ["read_rules"]
