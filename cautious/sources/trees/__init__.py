"""Score sources made of decision trees."""
