"""Importing this loads the numerical libraries, in the process that children are forked from."""

import gc
from importlib import import_module

from app.analyses import ANALYSES

# Collecting garbage would take a quarter of the imports' time. Afterwards it would write to the
# libraries' objects, and so copy their pages into each child.
gc.disable()
import_module("app.learning.files")
for analysis in ANALYSES.values():
    for module in analysis.modules:
        import_module(module)
gc.freeze()
gc.enable()
