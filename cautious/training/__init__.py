"""The labelled rows that a model learns from: reading, sampling and splitting them."""
