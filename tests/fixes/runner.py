"""Runs programs one after another on one import of TensorFlow, and prints the error of each, or null."""

import contextlib
import json
import os
import random
import runpy
import sys
import traceback

import numpy as np
import tensorflow as tf

errors = {}
for path in sys.argv[1:]:
    os.chdir(os.path.dirname(path))
    tf.keras.backend.clear_session()
    random.seed(0)  # Keras 3 draws its initializers' seeds from here
    np.random.seed(0)
    tf.compat.v1.set_random_seed(0)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            runpy.run_path(path, run_name="__main__")
        errors[path] = None
    except Exception:
        errors[path] = traceback.format_exc()[-1500:]
print(json.dumps(errors))
