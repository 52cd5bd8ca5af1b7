"""Users' own selectors."""
