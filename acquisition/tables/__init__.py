"""Tables as spreadsheets save them: any separator, decimal commas, titles, empty rows and dates."""

from acquisition.tables.cells import is_date_or_time
from acquisition.tables.layout import Row, TableError
from acquisition.tables.table import DAY_S, Table, plain, read_table

__all__ = ["DAY_S", "Row", "Table", "TableError", "is_date_or_time", "plain", "read_table"]
