"""Numbers whose meaning depends on a table's decimal mark."""

import polars as pl

_AROUND = r"[-+(\s$€£¥₹\u2212]*", r"[-)\s$€£¥₹%]*"


def standardise_decimals(table: pl.DataFrame, mark: str | None) -> tuple[pl.DataFrame, dict[int, str]]:
    """Respell a decimal comma as a point. Where the mark is unknown, name by row the values it decides."""
    if mark == ",":
        return pl.DataFrame([_with_points(column) for column in table]), {}
    ambiguous = {}
    for column in table:
        for row in column.str.contains(_alone(r"[1-9][0-9]{0,2},[0-9]{3}")).arg_true():
            ambiguous[row] = (
                f"{column[row]!r} in {column.name!r} may have a decimal or a thousands comma; "
                "pass --decimal ',' or --decimal '.'"
            )
    return table, ambiguous


def _with_points(column: pl.Series) -> pl.Series:
    is_number = column.str.contains(
        _alone(r"[0-9]+,[0-9]+|[1-9][0-9]{0,2}(?:[.\s][0-9]{3}){1,2}(?:,[0-9]+)?")
    )
    if not is_number.any():
        return column
    return column.str.replace_many([".", ","], ["", "."]).zip_with(is_number, column)


def _alone(number: str) -> str:
    return f"^{_AROUND[0]}(?:{number}){_AROUND[1]}$"
