"""The `hipcache` command."""

import gc
import sys

from .errors import HipcacheError
from .settings import read_settings


def main() -> None:
    gc.disable()  # a run is short and makes no cycles
    arguments = sys.argv[1:]
    try:
        if arguments and not arguments[0].startswith("-"):
            from .launcher import launch

            launch(arguments, read_settings())
        else:
            from .upkeep import run

            run(arguments)
        gc.freeze()  # or exiting collects all the same
    except (HipcacheError, OSError) as error:
        sys.exit(f"hipcache: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
