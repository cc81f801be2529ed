"""A night against the training data."""
