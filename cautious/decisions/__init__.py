"""From probabilities and sets to what is done with a row. Arrays in, arrays out."""
