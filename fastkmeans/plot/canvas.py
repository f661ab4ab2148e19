"""What every picture shares."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

FIGURE_INCHES = (7.2, 5.4)
INK = "#1a1a1a"


def shown_axes() -> Axes:
    """On a figure of pyplot's, which a notebook or `plt.show()` displays."""
    from matplotlib import pyplot

    return pyplot.figure(figsize=FIGURE_INCHES, layout="constrained").add_subplot()


def offscreen_axes() -> tuple[Figure, Axes]:
    """On a figure that can only be saved, and needs no display."""
    figure = Figure(FIGURE_INCHES, layout="constrained")
    return figure, figure.add_subplot()
