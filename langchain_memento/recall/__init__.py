"""The read path: candidates, ranking and the prompt."""
