"""Scores beside their baselines, with intervals."""
