"""A report as one HTML file that needs nothing else: headings, paragraphs, tables and plots."""

import base64
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from html import escape
from pathlib import Path
from typing import Any

import matplotlib.style
from cycler import cycler
from matplotlib.figure import Figure

from acquisition.saving import draft_of

# Okabe and Ito's palette, which readers with any kind of colour blindness can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")

_PLOT_STYLE = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "legend.frameon": False,
    "text.parse_math": False,  # a dollar sign in a user's label stays a dollar sign
}

_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #1b1f23; max-width: 60rem; margin: auto; padding: 1rem }
h2 { margin-top: 2.5rem; border-bottom: 1px solid #ccd; break-after: avoid }
figure { display: inline-block; vertical-align: top; max-width: 100%; overflow-x: auto;
         margin: .5rem 2rem 1rem 0; break-inside: avoid }
figcaption, caption { color: #556; font-size: .9rem; text-align: left }
img { max-width: 100% }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .6rem; border-bottom: 1px solid #dde; text-align: left; vertical-align: top }
thead th { border-bottom: 2px solid #99a; vertical-align: bottom }
.number { text-align: right; white-space: nowrap }
th.number { white-space: normal }
.banner { background: #fff3c4; border: 2px solid #b58900; padding: .5rem 1rem; font-weight: 600 }
</style>
"""

_NUMBER = re.compile(r"[-+−–<]?\s?[\d.]|[-–]?$")


class Report:
    """Add parts in reading order, then `save`. Every string is shown as text, never read as markup."""

    def __init__(self, title: str, *, simulated: bool = False) -> None:
        self._parts = [_HEAD, f"<title>{escape(title)}</title>", f"<h1>{escape(title)}</h1>"]
        if simulated:
            self._parts.append('<p class="banner">Simulated data: not measured on a person.</p>')

    def heading(self, text: str, level: int = 2) -> None:
        self._parts.append(f"<h{level:d}>{escape(text)}</h{level:d}>")

    def paragraph(self, text: str) -> None:
        self._parts.append(f"<p>{escape(text)}</p>")

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]], caption: str = "") -> None:
        """Columns of numbers are aligned right. Small tables that follow each other sit side by side."""
        cells = [[str(cell) for cell in row] for row in rows]
        aligns = [
            ' class="number"' if all(_NUMBER.match(row[column]) for row in cells) else ""
            for column in range(len(header))
        ]

        def line(tag: str, row: Sequence[str]) -> str:
            pairs = zip(aligns, row, strict=True)
            return "<tr>" + "".join(f"<{tag}{align}>{escape(cell)}</{tag}>" for align, cell in pairs)

        self._parts.append(
            f"<figure><table><caption>{escape(caption)}</caption><thead>{line('th', header)}</thead>"
            f"<tbody>{''.join(line('td', row) for row in cells)}</tbody></table></figure>"
        )

    @contextmanager
    def plot(
        self,
        caption: str,
        rows: int = 1,
        columns: int = 1,
        size_in: tuple[float, float] = (9, 4),
        **grid: Any,
    ) -> Iterator[Any]:
        """Yield matplotlib axes to draw on, as `subplots` gives them, and embed the result."""
        picture = io.BytesIO()
        with matplotlib.style.context(_PLOT_STYLE):
            figure = Figure(figsize=size_in, layout="constrained")
            yield figure.subplots(rows, columns, **grid)
            figure.savefig(picture, format="png", dpi=144, metadata={"Software": None})
        self._parts.append(
            f'<figure><img alt="{escape(caption)}" width="{round(96 * size_in[0])}" '
            f'src="data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}">'
            f"<figcaption>{escape(caption)}</figcaption></figure>"
        )

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft_of(path) as draft:
            draft.write_text("\n".join(self._parts) + "\n</html>\n", encoding="utf-8")
