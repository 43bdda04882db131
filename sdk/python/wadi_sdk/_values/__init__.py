"""Between Python values and Arrow arrays."""
