"""From formulas, a family, priors and a table to a model. Knows nothing of LLVM or NUTS."""
