"""Prints each run's train/loss, by its folder's name, as DuckDB reads it."""

import json
import sys
from pathlib import Path

import duckdb


def losses(run: Path) -> list[float]:
    query = "select value from read_parquet(?) where name = 'train/loss' order by step"
    return [value for (value,) in duckdb.execute(query, [str(run / "metrics" / "*.parquet")]).fetchall()]


print(json.dumps({Path(run).name: losses(Path(run)) for run in sys.argv[1:]}))
