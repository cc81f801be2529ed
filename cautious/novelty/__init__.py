"""How little the training rows say of a row."""
