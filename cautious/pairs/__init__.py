"""Features or scores to quadruples: the pairwise likelihoods, their fit and their supports."""
