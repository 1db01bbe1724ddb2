"""Writes tables into a folder in the many ways that other tools can."""

import datetime
import decimal
import json
import sys
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

folder = Path(json.load(sys.stdin))
ROWS = 300
count = list(range(ROWS))
small = [i % 100 for i in count]
labels = [f"a rather long label {i % 3}" for i in count]
epoch = datetime.datetime.fromtimestamp(0, datetime.UTC)

# The Go test knows each column by the start of its name.
INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
table = pa.table(
    {f"small {kind}": pa.array(small, kind) for kind in INTEGERS}
    | {f"quarter {kind}": np.array(count, kind) / 4 for kind in ["f2", "f4", "f8"]}
    | {
        "quarter decimal": [decimal.Decimal(i) / 4 for i in count],
        "quarter timestamp": [epoch + datetime.timedelta(seconds=i / 4) for i in count],
        "gaps": [None if i % 7 == 0 else i for i in count],
        "flag": [i % 30 < 11 for i in count],
        "label": labels,
        "label large": pa.array(labels, pa.large_string()),
        "label dictionary": pa.array(labels).dictionary_encode(),
        "pair": [[i, -i] for i in count],
        "pair fixed": pa.array([[i, -i] for i in count], pa.list_(pa.float32(), 2)),
    }
)

views = table.append_column("label view", pa.array(labels, pa.string_view()))
for codec in [None, "lz4", "zstd"]:
    options = pa.ipc.IpcWriteOptions(compression=codec)
    for end, start in [("arrow", pa.ipc.new_file), ("arrows", pa.ipc.new_stream)]:
        with start(
            folder / f"kinds-{codec}.{end}", views.schema, options=options
        ) as writer:
            writer.write_table(views, max_chunksize=128)
for codec in ["none", "snappy", "gzip", "brotli", "lz4", "zstd"]:
    for version in ["1.0", "2.0"]:
        pq.write_table(
            table,
            folder / f"kinds-{codec}-{version}.parquet",
            compression=codec,
            data_page_version=version,
            row_group_size=128,
            write_page_checksum=True,
        )
pq.write_table(
    table,
    folder / "kinds-encodings.parquet",
    use_dictionary=False,
    use_deprecated_int96_timestamps=True,
    store_decimal_as_integer=True,
    data_page_size=64,
    write_batch_size=50,
    column_encoding={
        "small int32": "DELTA_BINARY_PACKED",
        "small int64": "DELTA_BINARY_PACKED",
        "gaps": "DELTA_BINARY_PACKED",
        "quarter f4": "BYTE_STREAM_SPLIT",
        "quarter f8": "BYTE_STREAM_SPLIT",
        "label": "DELTA_BYTE_ARRAY",
        "label large": "DELTA_LENGTH_BYTE_ARRAY",
    },
)
duckdb.from_arrow(table.drop_columns("quarter f2")).write_parquet(
    str(folder / "kinds-duckdb.parquet")
)
np.savez_compressed(
    folder / "kinds.npz",
    **{f"small {kind}": np.array(small, kind) for kind in [*INTEGERS, ">i2"]},
    **{
        f"quarter {kind}": (np.array(count) / 4).astype(kind)
        for kind in ["f2", "f4", ">f8"]
    },
    flag=table["flag"].to_numpy(),
    label=np.array(labels),
    label_bytes=np.array(labels, "S"),
    scalar=3,
)

cube = np.arange(12.0).reshape(2, 3, 2)
np.save(folder / "cube-c.npy", cube)
np.save(folder / "cube-fortran.npy", np.asfortranarray(cube))
np.save(folder / "cube-flat.npy", cube.reshape(6, 2))
np.save(folder / "cube-flat-fortran.npy", np.asfortranarray(cube.reshape(6, 2)))
np.savez(
    folder / "snapshots.npz",
    X=cube,
    t=np.float32([0.1, 0.3]),
    id=[7, 8, 9],
    w=cube[..., 0],
)
np.save(folder / "pickled.npy", np.array([[1], [2, 3]], object))
np.save(folder / "complex.npy", np.array([1j]))
pq.write_table(pa.table({"v": [[1], [2, 3], [4, 5, 6]]}), folder / "ragged.parquet")
zeros = pa.table({"x": np.zeros(500_000)})
options = pa.ipc.IpcWriteOptions(compression="zstd")
with pa.ipc.new_file(folder / "zeros.arrow", zeros.schema, options=options) as writer:
    writer.write_table(zeros)
json.dump(ROWS, sys.stdout)
