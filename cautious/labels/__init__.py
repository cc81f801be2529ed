"""Labels that come after their rows were scored."""
