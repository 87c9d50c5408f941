"""Runs one benchmark and prints its comparisons."""

import argparse
import importlib
import json
from dataclasses import asdict

import torch

MODULES = {name: name for name in ("thanet", "encode", "finetune", "complexity", "backtest", "daily")}
MODULES["import"] = "importing"

parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Time newsvane beside its peers.")
parser.add_argument("name", choices=MODULES)
parser.add_argument("--json", action="store_true", help="print a list of objects instead of lines")
parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu", help="for thanet, encode and finetune")
arguments = parser.parse_args()
if arguments.device == "cuda" and not torch.cuda.is_available():
    parser.exit(0, "Skipped: torch finds no GPU.\n")

comparisons = importlib.import_module(f"benchmarks.{MODULES[arguments.name]}").run(torch.device(arguments.device))
if arguments.json:
    print(json.dumps([asdict(comparison) for comparison in comparisons], indent=2))
else:
    for comparison in comparisons:
        details = ", ".join(f"{name} {value:.6g}" for name, value in comparison.details.items())
        print(f"{comparison.case}: {comparison.ratio:.2f}x {comparison.peer} ({details})")
