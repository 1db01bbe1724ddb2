"""Opens and fully validates each Arrow file, and prints its number of rows."""
import sys

import pyarrow.ipc

for path in sys.argv[1:]:
    table = pyarrow.ipc.open_file(path).read_all()
    table.validate(full=True)
    print(table.num_rows)
