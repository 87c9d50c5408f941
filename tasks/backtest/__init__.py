"""Scoring predictions as trades."""
