"""The HTML report: its sections, its sentences, and the page's script and style."""
