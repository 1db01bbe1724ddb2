import sys

import pandas
from filters import smoothed

smoothed(pandas.read_feather(sys.argv[1])).to_parquet(sys.argv[2])
