"""The two ways from rows to preorders, behind one protocol."""
