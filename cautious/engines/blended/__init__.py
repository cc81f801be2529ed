"""The default engine: pairs over the blended scores of the sources."""
