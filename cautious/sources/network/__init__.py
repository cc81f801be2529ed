"""A small neural network, which makes other mistakes than trees do."""
