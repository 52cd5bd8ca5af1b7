"""Settings for `make site`. Neither the build nor the site uses the network."""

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
