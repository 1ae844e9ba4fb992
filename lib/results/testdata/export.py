"""Reads an export with pyarrow and with DuckDB, and prints what each saw."""

import sys

import duckdb
import pyarrow.parquet


def main(folder: str) -> None:
    for name in ("runs", "metrics", "predictions"):
        table = pyarrow.parquet.read_table(f"{folder}/{name}.parquet")
        table.validate(full=True)
        [(lines,)] = duckdb.execute("select count(*) from read_csv(?)", [f"{folder}/{name}.csv"]).fetchall()
        print(name, table.num_rows, lines)
        duckdb.read_parquet(f"{folder}/{name}.parquet").create_view(name)
    for query in (
        'select name, tags, "config.rate", "config.mixed", "config.sizes", "scores.val.cider" from runs order by created',
        "select r.name, count(*), sum(step), count(*) filter (isnan(value)) from metrics m join runs r on m.run = r.id where m.name = 'loss' group by all order by all",
        'select split, image, caption, "references", rouge_l, meteor from predictions order by all',
    ):
        print(duckdb.execute(query).fetchall())


if __name__ == "__main__":
    main(sys.argv[1])
