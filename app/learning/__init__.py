"""Classifiers on frozen features: fitting, co-training, metrics and the model file."""
