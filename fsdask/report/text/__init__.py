"""Results as text: for the terminal, and as CSV, JSON, Markdown or LaTeX."""
