"""Says what memory did, and why: the log, replay, diagnosis and blame."""
