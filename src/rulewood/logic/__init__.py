"""Rule bases in Prolog syntax: proofs, and the clauses that can be learned from them."""
