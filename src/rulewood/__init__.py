"""Rulewood learns models that people can read."""
