"""hipcache's own options: statistics, trimming, saving and restoring."""

import argparse
import json
import shutil
import subprocess
import sys
from pathlib import Path

from .launcher import ccache_environment, open_store
from .settings import Settings, read_settings
from .snapshot import restore, save
from .store import Store

_STAGES = ("header", "front end", "class front end", "back end", "host", "c", "c++")
_TOTALS = ("unit", "uncached", "wait", "check passed", "check failed")


def run(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="hipcache",
        usage="hipcache COMPILER ARGUMENT...\n       hipcache OPTION",
        description="A compiler launcher that shares HIP work between targets and systems.",
        epilog="Environment: HIPCACHE_DIR, HIPCACHE_MAX_SIZE, HIPCACHE_CHECK, HIPCACHE_PCH, "
        "HIPCACHE_LOG.",
    )
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--stats", action="store_true", help="show hits, misses and size")
    action.add_argument("--zero-stats", action="store_true", help="reset the counts")
    action.add_argument("--trim", action="store_true", help="shrink to HIPCACHE_MAX_SIZE")
    action.add_argument("--save", metavar="FILE", type=Path, help="write the cache to a file")
    action.add_argument("--restore", metavar="FILE", type=Path, help="add a saved cache to this")
    parser.add_argument("--json", action="store_true", help="print statistics as JSON")
    options = parser.parse_args(arguments)

    settings = read_settings()
    store = open_store(settings)
    if options.save:
        save(settings.folder, options.save)
    elif options.restore:
        restore(settings.folder, options.restore)
    store.settle(trim=options.trim or bool(options.restore), zero=options.zero_stats)
    if (options.trim or options.restore) and (ccache := shutil.which("ccache")):
        environment = ccache_environment(settings)
        subprocess.run([ccache, "--cleanup"], env=environment, capture_output=True, check=False)
    if options.stats or options.json:
        sys.stdout.write(_statistics(settings, store, options.json))


def _statistics(settings: Settings, store: Store, as_json: bool) -> str:
    counters = store.counters()
    if as_json:
        names = [*_TOTALS, *(f"{stage} {end}" for stage in _STAGES for end in ("hit", "miss"))]
        sizes = {"bytes": counters["bytes"], "max_bytes": store.max_size}
        events = {name: counters[name] for name in names}
        return json.dumps({"folder": str(settings.folder), **sizes, "events": events}) + "\n"
    rows = {
        "folder": settings.folder,
        "size": f"{counters['bytes'] / 2**20:.1f} of {store.max_size / 2**20:.1f} MiB",
        "units": f"{counters['unit']} through the cache, {counters['uncached']} past it",
        **{s: f"{counters[f'{s} hit']} hits, {counters[f'{s} miss']} misses" for s in _STAGES},
        "waits": counters["wait"],
        "checks": f"{counters['check passed']} passed, {counters['check failed']} failed",
    }
    return "".join(f"{name:<17}{value}\n" for name, value in rows.items())
