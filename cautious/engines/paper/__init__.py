"""The paper's engine, and that of format 1: pairs over a design matrix."""
