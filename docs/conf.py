"""Settings for `make site`. Neither the build nor the site uses the network."""

from typing import Any

from sphinx.application import Sphinx

import fsdask

project = "fsdask"
release = fsdask.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

# Give headings the anchors that GitHub gives them, so that one link works in both places.
myst_heading_anchors = 3
smartquotes = False  # which would turn --fuse into a dash and a word
highlight_language = "text"

# The API reference.
default_role = "code"
autodoc_member_order = "bysource"
autodoc_typehints = "none"  # the docstrings give the types in words
autodoc_preserve_defaults = True
napoleon_google_docstring = False
napoleon_use_ivar = True
napoleon_use_rtype = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"fsdask {release}"
html_show_copyright = False
html_copy_source = False


def setup(app: Sphinx) -> None:
    app.connect("autodoc-skip-member", _skip_tuple_fields)


def _skip_tuple_fields(app: Sphinx, what: str, name: str, member: Any, *rest: Any) -> bool | None:
    """Leave out the fields of a named tuple, which its own docstring describes."""
    if (member.__doc__ or "").startswith("Alias for field number"):
        return True
    return None
