"""Compiles one unit through the cache."""

from contextlib import suppress
from pathlib import Path

from .compiler import identify
from .depfile import write_depfile
from .errors import Busy
from .fatbin import attach
from .host import compile_host
from .inputs import Files
from .job import Job
from .passes import Context, Header, Outcome
from .pch import precompile
from .plan import Plan, output_of
from .prefix import Prefix, choose_prefix
from .settings import Settings
from .store import Store, write_atomically
from .targets import Share, share_of
from .twins import for_stand_in, header_reads_alike


def compile_unit(plan: Plan, settings: Settings, store: Store, scratch: Path) -> str:
    """Writes the output and the dependency file, and returns the warnings."""
    first = plan.passes[0]
    context = Context(settings, store, Files(), scratch, identify(first.words[0], store))
    shares = [
        share_of(job.value("-target-cpu"), plan.version, settings.admit) if job.is_split else None
        for job in plan.passes
    ]
    headers = _precompiled_headers(context, plan.passes, shares)
    outcomes: list[Outcome] = []
    for job, header, share in zip(plan.devices, headers, shares, strict=False):
        from .device import DevicePass  # plain code is spared the import

        outcome, image = DevicePass(context, job, header, share).compile()
        outcomes += [_for_target(o, share) for o in (header and header.outcome, outcome) if o]
        write_atomically(output_of(job), image)
    tool_warnings = [tool.run() for tool in plan.tools]
    if plan.host:
        header = headers[-1]
        outcome, image = compile_host(context, plan.host, header)
        outcomes += [header.outcome, outcome] if header else [outcome]
        if bundle := plan.host.value("-fcuda-include-gpubinary"):
            image = attach(image, Path(bundle).read_bytes())
        write_atomically(output_of(plan.host), image)
    files = [first.source, *(file for outcome in outcomes for file in outcome.files)]
    write_depfile(plan.passes[-1], files)
    return "".join([plan.warnings, *(outcome.warnings for outcome in outcomes), *tool_warnings])


def _for_target(outcome: Outcome, share: Share | None) -> Outcome:
    if share is None:
        return outcome
    theirs, own = (f"compiling for {target.name}" for target in (share.stand_in, share.target))
    return outcome._replace(warnings=outcome.warnings.replace(theirs, own))


def _precompiled_headers(
    context: Context, jobs: list[Job], shares: list[Share | None]
) -> list[Header | None]:
    """One for every pass or for none, since host and device must agree on what is registered."""
    prefix = choose_prefix(jobs[0], jobs[0].source, context.settings.pch)
    if prefix is None:
        return [None] * len(jobs)
    headers: dict[int, Header | None] = {}
    # Jobs that start together each take a pass, before any of them waits.
    for waits in (False, True):
        for i in sorted(range(len(jobs)) - headers.keys()):
            with suppress(Busy):
                headers[i] = _header(context._replace(waits=waits), jobs[i], shares[i], prefix)
    return [headers[i] if all(headers.values()) else None for i in range(len(jobs))]


def _header(context: Context, job: Job, share: Share | None, prefix: Prefix) -> Header | None:
    if share and share.target != share.stand_in and header_reads_alike(context, job, prefix, share):
        job = for_stand_in(job, share)
    return precompile(context, job, prefix)
