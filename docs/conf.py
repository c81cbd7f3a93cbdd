"""The site: python -m sphinx -W docs build/site"""

project = html_title = "dqn-lab"
extensions = ["myst_parser"]
html_theme = "furo"
html_show_copyright = False

myst_fence_as_directive = ["math"]
myst_heading_anchors = 3
myst_enable_extensions = ["dollarmath"]  # MyST loads MathJax for this
myst_dmath_allow_digits = myst_dmath_allow_space = False
highlight_language = "text"
