"""From values to class scores, with one file for each source, and their blend."""
