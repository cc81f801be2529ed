"""Score sources that read text."""
