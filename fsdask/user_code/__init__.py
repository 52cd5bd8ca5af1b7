"""Users' code: finding it, noticing when it changes, and carrying it to workers."""
