"""NUTS, its warm-up and L-BFGS, for any compiled log density. Nothing here knows what the coordinates mean."""
