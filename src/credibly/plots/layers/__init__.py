"""Layers that summarise a column of draws: one statistic and one geometry, under several names."""
