"""What `simplify` saves on the catalog's input schemas, in characters of compact JSON."""

import json
from pathlib import Path

from benchmarks.timing import report
from toolmod.schemas import simplify_schema

CATALOG = Path(__file__).resolve().parents[2] / "shared" / "data" / "catalog.jsonl"


def size(schema):
    return len(json.dumps(schema, separators=(",", ":"), ensure_ascii=False))


def run():
    if not CATALOG.exists():
        print(f"  Skipped: needs {CATALOG}.")
        return
    with CATALOG.open(encoding="utf-8") as lines:
        schemas = [json.loads(line)["inputSchema"] for line in lines]
    sizes = [(size(schema), size(simplify_schema(schema))) for schema in schemas]
    before, after = map(sum, zip(*sizes, strict=True))
    report(f"{len(schemas):,} schemas", f"{before:,}")
    report("simplified", f"{after:,}")
    report("saved", f"{1 - after / before:.1%}")
    report("schemas that got shorter", f"{sum(new < old for old, new in sizes):,}")
