"""Finding a selector by name, and running it."""
