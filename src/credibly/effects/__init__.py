"""Predictions, contrasts and slopes, averaged over rows or along a grid of the predictors."""
