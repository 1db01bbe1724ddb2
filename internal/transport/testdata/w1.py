"""Reads pairs of point sets as JSON, and prints the W1 distance of each by POT."""

import json
import sys

import numpy as np
import ot
from scipy.spatial.distance import cdist

costs = (cdist(np.transpose(a), np.transpose(b)) for a, b in json.load(sys.stdin))
json.dump([float(ot.emd2([], [], c, numItermax=10**8)) for c in costs], sys.stdout)
