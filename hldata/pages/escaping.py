"""Users' text in Markdown and LaTeX, where it must stay text."""

import re

_LATEX = {mark: f"\\{mark}" for mark in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def markdown(text: object) -> str:
    """On one line."""
    escaped = re.sub(r"([\\`*_\[\]|#!~$])", r"\\\1", " ".join(str(text).split()))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def latex(text: object) -> str:
    """On one line."""
    return " ".join(str(text).split()).translate(str.maketrans(_LATEX))
