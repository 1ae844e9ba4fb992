"""Prints what in some Parquet files Spark's default reader would refuse, and the settings of a runs table."""

import sys

import pyarrow.parquet

READABLE = {"PLAIN", "RLE", "RLE_DICTIONARY", "DELTA_BINARY_PACKED", "DELTA_LENGTH_BYTE_ARRAY"}


def main(paths: list[str]) -> None:
    for path in paths:
        file = pyarrow.parquet.ParquetFile(path)
        names = file.schema_arrow.names
        if len({name.lower() for name in names}) < len(names):
            print("columns that differ only in case:", names)
        for group in range(file.num_row_groups):
            for column in file.metadata.row_group(group).to_dict()["columns"]:
                if not READABLE.issuperset(column["encodings"]):
                    print(path, column["path_in_schema"], column["encodings"])
        for name in names:
            if name.startswith("config."):
                print(name, file.read()[name].to_pylist())


if __name__ == "__main__":
    main(sys.argv[1:])
