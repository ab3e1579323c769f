"""A table as HTML. Each cell has its column's kind as a class, for the page's style sheet."""

from obsr_core.reports.formats.table import Cell, Column, Plot, Row, Span, Table
from obsr_core.viz.colours import escape_html

_TAG_OF_STYLE = {"small": "small", "italic": "i", "code": "code", "raised": "sup"}


def to_html(table: Table, css_class: str = "") -> str:
    """Return a `table` element, with a body for each panel. Without any heading, it has no head."""
    parts = []
    if any(column.heading.text for column in table.columns):
        headings = [_cell("th", column.heading, column.kind) for column in table.columns]
        parts.append(_element("thead", _element("tr", "".join(headings))))
    for title, rows in table.panels():
        lines = [_row(row, table) for row in rows]
        if title:
            heading = _element("th", escape_html(title), "text", colspan=str(len(table.columns)))
            lines.insert(0, _element("tr", heading, "panel"))
        parts.append(_element("tbody", "\n".join(lines)))
    return _element("table", "\n".join(parts), css_class)


def _element(tag: str, inner_html: str, css_class: str = "", **attributes: str) -> str:
    """Return an element, without the attributes that are empty."""
    attributes = {"class": css_class.strip(), **attributes}
    written = "".join(f' {name}="{escape_html(value)}"' for name, value in attributes.items() if value)
    return f"<{tag}{written}>{inner_html}</{tag}>"


def _row(row: Row, table: Table) -> str:
    cells = [_body_cell(cell, column) for cell, column in zip(row.cells, table.columns, strict=True)]
    return _element("tr", "".join(cells), "reference" if row.is_reference else "")


def _body_cell(cell: Cell, column: Column) -> str:
    if cell.plot:
        # The row says the same in figures.
        return f'<td class="plot" aria-hidden="true">{_plot(cell.plot)}</td>'
    return _cell("th" if column.kind == "name" else "td", cell, column.kind)


def _cell(tag: str, cell: Cell, kind: str) -> str:
    inner_html = "".join(map(_span, cell.spans))
    if cell.link:
        inner_html = _element("a", inner_html, href=cell.link)
    for note in cell.notes:
        inner_html += " " + _element("small", escape_html(note))
    return _element(tag, inner_html, f"{kind} {cell.mark}", title=cell.tooltip)


def _span(span: Span) -> str:
    html = escape_html(span.text)
    if span.style in _TAG_OF_STYLE:
        html = _element(_TAG_OF_STYLE[span.style], html)
    elif span.style:
        html = _element("span", html, span.style)
    return f"<br>{html}" if span.starts_line else html


def _plot(plot: Plot) -> str:
    shapes = []
    if plot.reference is not None:
        shapes.append(_element("i", "", "line", style=f"left:{plot.reference:.1f}%"))
    if plot.interval:
        low, high = plot.interval
        shapes.append(_element("i", "", "span", style=f"left:{low:.1f}%;right:{100 - high:.1f}%"))
    for end in plot.cut_ends:
        shapes.append(_element("i", "", f"cut {end}"))
    if plot.value is not None:
        shapes.append(_element("i", "", "dot", style=f"left:{plot.value:.1f}%"))
    return "".join(shapes)
