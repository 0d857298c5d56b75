"""The shipped models, their cards and the recipes that rebuild them."""
