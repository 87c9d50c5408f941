"""Runs one benchmark and prints its comparisons."""

import argparse
import importlib
import json
from dataclasses import asdict

NAMES = ("thanet", "encode", "complexity")

parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Time newsvane beside its peers.")
parser.add_argument("name", choices=NAMES)
parser.add_argument("--json", action="store_true", help="print a list of objects instead of lines")
arguments = parser.parse_args()

comparisons = importlib.import_module(f"benchmarks.{arguments.name}").run()
if arguments.json:
    print(json.dumps([asdict(comparison) for comparison in comparisons], indent=2))
else:
    for comparison in comparisons:
        details = ", ".join(f"{name} {value:.6g}" for name, value in comparison.details.items())
        print(f"{comparison.case}: {comparison.ratio:.2f}x {comparison.peer} ({details})")
