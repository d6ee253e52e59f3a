"""SQL that runs for every batch, and so is planned only once on each connection."""

from typing import Any
from weakref import WeakSet

from django.db import connection

# A plan outlives its table's youth, when reading all of the table would look cheapest.
_PLANNING = "SET LOCAL plan_cache_mode = force_generic_plan; SET LOCAL enable_seqscan = off"


class Statement:
    def __init__(self, name: str, columns: str, sql: str) -> None:
        """`columns` are the types of the arrays $1, $2..., which hold the rows that it is run on."""
        self.name, self.types, self.sql = name, [f"{column}[]" for column in columns.split()], sql
        self.call = f"EXECUTE {name} ({', '.join(f'%s::{array}' for array in self.types)})"
        self.prepared_on: WeakSet[Any] = WeakSet()

    def run(self, *columns: Any) -> list[tuple[Any, ...]]:
        with connection.cursor() as cursor:
            if connection.connection not in self.prepared_on:
                cursor.execute(f"PREPARE {self.name} ({', '.join(self.types)}) AS {self.sql}")
                self.prepared_on.add(connection.connection)
            cursor.execute(f"{_PLANNING}; {self.call}", [list(column) for column in columns])
            return cursor.fetchall() if cursor.description else []
