"""What a night reads and tallies, and the gates that judge it."""
