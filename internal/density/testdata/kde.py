"""Reads cases as JSON, and prints SciPy's density of each on its grid."""

import json
import sys

import numpy as np
from scipy.stats import gaussian_kde


def density(case):
    axes = [np.linspace(a["Low"], a["High"], a["Points"]) for a in case["Axes"]]
    grid = [values.ravel() for values in np.meshgrid(*axes, indexing="ij")]
    return gaussian_kde(case["Samples"], case["Rule"] or case["Factor"])(grid).tolist()


json.dump([density(case) for case in json.load(sys.stdin)], sys.stdout)
