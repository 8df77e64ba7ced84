"""The truth: records, vectors and the event log, committed together."""
