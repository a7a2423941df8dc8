"""A matplotlib figure that a notebook can show. It has a module of its own, as importing matplotlib takes a while."""

import io

from matplotlib.figure import Figure


class NotebookFigure(Figure):
    """Jupyter shows a plain `Figure` only once pyplot has loaded its backend. This one needs no pyplot."""

    def _repr_png_(self) -> bytes:
        file = io.BytesIO()
        self.savefig(file, format="png")
        return file.getvalue()
