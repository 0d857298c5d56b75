"""XGBoost, imported without scikit-learn.

It would import that for wrappers that nothing here uses, which doubles the time to name a composer
from the command line.
"""

import sys

__all__ = ["Booster"]

if _hidden := "sklearn" not in sys.modules:
    sys.modules["sklearn"] = None  # type: ignore[assignment]
try:
    from xgboost import Booster
finally:
    if _hidden:
        del sys.modules["sklearn"]
