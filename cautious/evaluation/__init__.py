"""Cross-validation against rivals, significance tests, and comparing models."""
