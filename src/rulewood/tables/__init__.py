"""Files and frames, typed and encoded."""
