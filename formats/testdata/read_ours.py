"""Reads the files in a folder with each tool, and prints the columns that it saw as JSON."""

import json
import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

folder = Path(json.load(sys.stdin))
arrow, parquet, csv, js, npz, npy = (
    str(folder / f"table.{end}")
    for end in ["arrow", "parquet", "csv", "json", "npz", "npy"]
)


def from_pandas(frame):
    return pa.Table.from_pandas(frame).to_pydict()


def from_duckdb(path):
    return pa.table(duckdb.sql(f"from '{path}'")).to_pydict()


whole = pa.ipc.open_file(arrow).read_all()
whole.validate(full=True)
assert whole.schema.metadata == {b"driftline.a": b"1", b"driftline.b": b"2"}
assert pyarrow.parquet.read_metadata(parquet).metadata[b"driftline.b"] == b"2"
matrix = np.load(npy)
seen = {
    "pyarrow arrow": whole.to_pydict(),
    "pyarrow stream": pa.ipc.open_stream(Path(arrow).read_bytes()[8:])
    .read_all()
    .to_pydict(),
    "pyarrow parquet": pyarrow.parquet.read_table(parquet).to_pydict(),
    "pyarrow csv": pyarrow.csv.read_csv(csv).to_pydict(),
    "polars arrow": pl.read_ipc(arrow).to_dict(as_series=False),
    "polars parquet": pl.read_parquet(parquet).to_dict(as_series=False),
    "polars csv": pl.read_csv(csv).to_dict(as_series=False),
    "polars json": pl.read_json(js).to_dict(as_series=False),
    "pandas arrow": from_pandas(pd.read_feather(arrow)),
    "pandas parquet": from_pandas(pd.read_parquet(parquet)),
    "pandas csv": from_pandas(pd.read_csv(csv, float_precision="round_trip")),
    "duckdb parquet": from_duckdb(parquet),
    "duckdb csv": from_duckdb(csv),
    "duckdb json": from_duckdb(js),
    "numpy npz": {name: values.tolist() for name, values in np.load(npz).items()},
}
for columns in seen.values():
    if "v" not in columns:
        columns["v"] = list(zip(columns.pop("v[0]"), columns.pop("v[1]"), strict=True))
seen["numpy npy"] = seen["numpy npz"] | {
    "t": matrix[:, 0].tolist(),
    "x": matrix[:, 1].tolist(),
}
json.dump(seen, sys.stdout)
