"""Results and reference material, laid out for people."""
