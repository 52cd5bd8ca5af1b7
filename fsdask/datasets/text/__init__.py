"""The steps of reading a table of text cells."""
