"""The only code that knows the stored layout, which docs/how-to/archives.md describes."""
