"""Pages and drawings. They show figures, and compute none."""
