"""Plain methods that a readable model should match: a constant, a weighted sum, similar cases."""
