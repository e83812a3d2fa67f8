"""The table that `stream-nb init` prints."""

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from stream_nb.monitoring.text import counted, printable
from stream_nb.wiring.sample import Sample


def print_fields(found: Sample) -> None:
    rejected = f", and {found.rejected:,} rejected" if found.rejected else ""
    table = Table(
        Column("Field", overflow="fold"),
        "Read as",
        Column("Missing", justify="right"),
        Column("Distinct", justify="right"),
        "Doubt",
        title=f"The first {counted(found.events, 'event')}{rejected}",
        title_justify="left",
        box=box.SIMPLE_HEAD,
    )
    profiles = {field.name: field for field in found.fields}
    for name, kind in found.kinds.items():
        cells = [name, kind]
        if field := profiles.get(name):
            doubt = f"{field.doubt.reason} (--{field.doubt.option})" if field.doubt else ""
            cells += [f"{field.missing:.1%}", f"{field.distinct:,}", doubt]
        table.add_row(*(Text(printable(cell)) for cell in cells))
    Console().print(table)
