"""The settings of the documentation's site, which `make docs` builds."""

import os
import re
import sysconfig
from typing import Any

import suresvm

project = "suresvm"
release = suresvm.__version__

extensions = [
    "myst_parser",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinxcontrib.programoutput",
]

html_theme = "furo"
html_show_copyright = False
# Convert dashes only. Quotes are mostly around values, which readers copy.
smartquotes_action = "D"

# Headings get GitHub's anchors, so that one link works in both places and is checked here.
myst_heading_anchors = 6

# In a docstring, `name` is code.
default_role = "literal"
# The docstrings give shapes, which say more than the annotations.
autodoc_typehints = "none"
toc_object_entries_show_parents = "hide"
# Lay out parameters, attributes and results alike, as one list each.
napoleon_google_docstring = False
napoleon_use_param = False
napoleon_use_rtype = False
napoleon_custom_sections = [("Attributes", "params_style")]

# The help must be that of this environment's `suresvm`, and not depend on the terminal's width.
os.environ["PATH"] = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
os.environ["COLUMNS"] = "80"


def hide_fitted_fields(
    app: Any, kind: str, name: str, value: Any, options: Any, signature: str | None, returns: Any
) -> tuple[str, Any] | None:
    """A decoder's constructor also takes its fitted values, which users never pass."""
    if signature is None or name.endswith(".Sigmoids") or "<factory>" not in signature:
        return None
    options_only = re.sub(r", \w+=<factory>", "", signature)
    return re.sub(r"(, )?\*\)$", ")", options_only), returns


def setup(app: Any) -> None:
    app.connect("autodoc-process-signature", hide_fitted_fields)
