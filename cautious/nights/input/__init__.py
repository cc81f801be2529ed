"""The input of a night: surveyed, cut into pieces, and read a piece at a time."""
