"""Runs cleanlab's checks on a table's embeddings alone: peer_cleanlab.py TABLE CHECK...

It prints their columns, and their time, as JSON.
"""

import json
import sys
import time
import warnings

import numpy as np
import pyarrow.parquet as pq
from cleanlab import Datalab


def main() -> None:
    warnings.simplefilter("ignore")
    table = pq.read_table(sys.argv[1])
    features = np.stack(table["embedding"].to_numpy())
    lab = Datalab({"label": table["label"].to_numpy()}, label_name="label", verbosity=0)
    began = time.perf_counter()
    lab.find_issues(features=features, issue_types={check: {} for check in sys.argv[2:]})
    seconds = time.perf_counter() - began
    print(json.dumps({"seconds": [seconds], **lab.get_issues().to_dict("list")}))


if __name__ == "__main__":
    main()
