"""Times whole programs in JAX or torch.compile on the GPU, and prints a result line beside each of Heddle's own."""

import argparse
import json
import sys
import time
from pathlib import Path
from typing import Any

from backends import Backend, Jax, Run, Torch
from programs import SIZES, versions

LAP_SECONDS, ROW_SECONDS = 2e-3, 0.05


def best_seconds(on: Backend, run: Run, gives_scalar: bool) -> float:
    """As in the harness, a lap has many short calls and one wait, and the best lap counts."""

    def lap(calls: int) -> float:
        began = time.perf_counter()
        for _ in range(calls):
            state = run()
            if gives_scalar:
                float(state[-1])
        on.wait(state)
        return (time.perf_counter() - began) / calls

    lap(1)
    first = lap(1)
    calls = max(1, round(10 * LAP_SECONDS / first)) if first < LAP_SECONDS else 1
    return min(lap(calls) for _ in range(max(2, round(ROW_SECONDS / first / calls))))


def beside(row: dict[str, Any], on: Backend) -> dict[str, Any]:
    name = row["name"]
    runs = versions(on, name, *SIZES[name][row["size"] == "large"])
    seconds = min(best_seconds(on, run, name in ("chain", "cg")) for run in runs)
    ratio = seconds / row["seconds"]
    return row | {
        "name": f"{name}_vs_{type(on).__name__.lower()}",
        "peer": on.name,
        "peer_seconds": seconds,
        "ratio": ratio,
        "goal_ratio": 1,
        "verdict": "met" if ratio >= 1 else "short",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("framework", choices=["jax", "torch"])
    parser.add_argument("results", type=Path, help="Heddle's results for the family `programs` on this GPU")
    options = parser.parse_args()
    rows = [json.loads(line) for line in options.results.read_text().splitlines() if line.startswith('{"')]
    rows = [row for row in rows if row["name"] in SIZES and row["target"] == "cuda" and row["verdict"] != "wrong"]
    if not rows:
        sys.exit(f"{options.results} has no rows of whole programs on a GPU")
    on = Jax() if options.framework == "jax" else Torch()
    if isinstance(on, Jax) and on.jax.default_backend() != "gpu":
        sys.exit("JAX finds no GPU")
    for row in rows:
        print(json.dumps(beside(row, on)), flush=True)


if __name__ == "__main__":
    main()
