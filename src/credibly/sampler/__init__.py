"""NUTS, its warm-up and its chains, over a function pointer. Knows nothing of what the model means."""
