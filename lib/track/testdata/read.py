"""Reads a folder of Parquet files with pyarrow and with DuckDB, and prints what each saw."""

import sys

import duckdb
import pyarrow.parquet


def main(folder: str) -> None:
    table = pyarrow.parquet.read_table(folder)
    print(", ".join(f"{field.name} {field.type}" for field in table.schema))
    print(sorted(zip(*(table[column].to_pylist() for column in ("step", "name", "value")))))
    print(duckdb.execute("select step, name, value from read_parquet(?) order by step", [f"{folder}/*.parquet"]).fetchall())


if __name__ == "__main__":
    main(sys.argv[1])
