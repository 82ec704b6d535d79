"""Measures a release build against its targets. `scripts/bench` runs it."""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from . import bill, cluster, history, planner, pods, preview, readers, replicas, spot
from .harness import report, serve, wait_until


def demo(_: Path) -> None:
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as data, serve(Path(data), "demo") as server:
        assert b"prod-us" in server.read("/")
        seconds = time.monotonic() - started
        wait_until(lambda: b"<progress" not in server.read("/demo/progress"))
        complete_seconds = time.monotonic() - started
    report("The demo's first page", f"{seconds:.1f} s; complete after {complete_seconds:.1f} s", seconds <= 15)


PARTS: dict[str, Callable[[Path], None]] = {
    "cluster": cluster.run,
    "preview": preview.run,
    "pages": history.pages,
    "export": history.export,
    "pods": pods.run,
    "planner": planner.run,
    "bill": bill.run,
    "spot": spot.run,
    "demo": demo,
    "readers": readers.run,
    "replicas": replicas.run,
}

parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"some of {', '.join(PARTS)}; by default, all")
parser.add_argument(
    "--keep", type=Path, metavar="DIR", help="keep the loaded cluster and histories here for the next run"
)
arguments = parser.parse_args()
if unknown := set(arguments.parts) - set(PARTS):
    parser.error(f"there is no part {unknown.pop()}")
with tempfile.TemporaryDirectory() as scratch:
    for part in arguments.parts or PARTS:
        PARTS[part]((arguments.keep or Path(scratch)).resolve())
