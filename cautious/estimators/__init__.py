"""The scikit-learn fronts: preorder, vote and nondet."""
