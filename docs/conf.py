"""How Sphinx builds these pages and the Python reference into a site."""

import genejury

project = "GeneJury"
release = genejury.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

myst_heading_anchors = 4
autodoc_member_order = "bysource"
autodoc_typehints = "none"  # The docstrings give each parameter's type in words.
napoleon_use_ivar = True

html_theme = "furo"
html_title = f"GeneJury {release}"
html_show_copyright = False


def setup(app):
    """Let the pages name languages that Pygments does not know."""
    from pygments.lexers import PythonLexer, TextLexer

    for language, lexer in {"hl7": TextLexer, "csv": TextLexer, "snakemake": PythonLexer}.items():
        app.add_lexer(language, lexer)
