"""The arithmetic behind `MementoClassifier`, which works on the rows of a table."""
