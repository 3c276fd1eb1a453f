"""Trace scalar Python functions, differentiate them, and compile them to vector code. Knows no statistics."""
