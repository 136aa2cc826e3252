"""What the plots share."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gpucensus._errors import printable

# Okabe and Ito's palette, which colour-blind readers can tell apart.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#999999")
BLUE, ALARM = PALETTE[0], PALETTE[5]


def new_figure(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), dpi=130, layout="constrained")


def label(*parts: object) -> str:
    """Outside text, joined, that matplotlib will not read as mathematics. Gaps are left out."""
    text = " ".join(printable(part) for part in parts if not pd.isna(part) and part != "")
    return (text if len(text) <= 120 else text[:120] + "…").replace("$", r"\$")


def models(names: pd.Series) -> pd.Series:
    """Drivers differ in whether a name starts with "NVIDIA "."""
    return names.fillna("Unknown GPU").str.removeprefix("NVIDIA ")


def open_frame(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)
