"""Presenting results: the HTML report, charts, text tables and the generated reference pages."""
