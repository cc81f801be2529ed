"""Explaining rows, picking them for people, and joining the labels that come later."""
