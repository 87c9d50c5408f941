"""Snapshots, training and predictions."""
