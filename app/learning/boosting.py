"""Kept only until the composer analysis names XGBoost itself."""

import xgboost  # noqa: F401
