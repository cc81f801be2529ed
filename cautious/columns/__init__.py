"""From Arrow columns to typed values: kinds, spellings of numbers, and labels."""
