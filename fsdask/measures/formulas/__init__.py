"""The built-in stability measures, one module for each family."""
