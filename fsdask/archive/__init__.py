"""The only code that knows the stored layout, which docs/archives.md describes."""
