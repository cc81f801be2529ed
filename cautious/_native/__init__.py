"""Compiled code, vector instructions, and threads."""
