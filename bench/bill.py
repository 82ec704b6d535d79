"""The memory that importing a large bill takes."""

import itertools
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .harness import report, serve

HEADER = "BilledCost,EffectiveCost,BillingCurrency,ChargePeriodStart,BillingAccountId,ProviderName,ServiceName,ResourceId,Tags\n"
ROW_BYTES, BLOCK_ROWS = 1024, 1024


def row(number: int) -> str:
    """No two are alike, so none can be summed away."""
    machine, hour = divmod(number, 24 * 28)
    start = f"2026-03-{hour // 24 + 1:02}T{hour % 24:02}:00:00Z"
    cells = f"0.096,0.096,USD,{start},1,AWS,Amazon Elastic Compute Cloud,i-{machine:017x},"
    return cells.ljust(ROW_BYTES - 1, "x") + "\n"


def blocks(rows: int) -> Iterator[bytes]:
    for first in range(0, rows, BLOCK_ROWS):
        yield "".join(map(row, range(first, min(rows, first + BLOCK_ROWS)))).encode()


def peak_memory(size: int) -> float:
    rows = size // ROW_BYTES
    with tempfile.TemporaryDirectory() as data, serve(Path(data)) as server:
        with server.open("/api/v1/bills/import", itertools.chain([HEADER.encode()], blocks(rows))) as reply:
            assert json.load(reply)["rows"] == rows
        return server.peak_memory()


def run(_: Path) -> None:
    tenth, whole = peak_memory((1 << 30) // 10), peak_memory(1 << 30)
    report("Peak memory, importing a bill of 1 GiB", f"{whole:.0f} MiB; a tenth {tenth:.0f} MiB", whole <= 1.2 * tenth)
