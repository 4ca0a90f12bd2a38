"""hipcache stands alone, so it has errors of its own."""


class HipcacheError(Exception):
    """What failed and what to do about it. Ends the run."""


class Uncacheable(Exception):
    """Why this compile is left to the plain compiler."""


class Busy(Exception):
    """Another job is computing this result, and the caller has other work to do first."""
