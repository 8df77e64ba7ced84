"""Scores and confidences. Pure NumPy, with no I/O."""
