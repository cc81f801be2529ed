"""Matplotlib figures inside a page. Importing this is slow, so the nightly report does without."""

import base64
import io
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure

_STYLE: dict[Any, Any] = {
    # A name with dollar signs in it is a name, not a formula.
    "text.parse_math": False,
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "cautious",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


def figure_style() -> AbstractContextManager[None]:
    """Build figures, and call `inline_figure`, inside this context."""
    return matplotlib.rc_context(_STYLE)


def inline_figure(
    description: str, draw: Callable[..., None], inches: tuple[float, float], *arguments: Any
) -> Markup:
    """One plot, as an image element that holds its own data and shrinks to the screen."""
    figure, drawn = Figure(figsize=inches), io.BytesIO()
    draw(figure.subplots(), *arguments)
    figure.savefig(drawn, format="svg", bbox_inches="tight", metadata={"Date": None})
    source = "data:image/svg+xml;base64," + base64.b64encode(drawn.getvalue()).decode()
    return Markup('<img src="{}" alt="{}">').format(source, description)
