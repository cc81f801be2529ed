"""Fitting, held-out figures, and the fitted model."""
