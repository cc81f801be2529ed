"""Quadruples to preorder to set: exact splitting, a compiled search and the integer program."""
