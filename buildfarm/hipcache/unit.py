"""Compiles one unit through the cache."""

from pathlib import Path

from .compiler import identify
from .depfile import write_depfile
from .device import DevicePass
from .fatbin import attach
from .host import compile_host
from .inputs import Files
from .passes import Context, Header, Outcome
from .pch import precompile
from .plan import Plan, output_of
from .prefix import choose_prefix
from .settings import Settings
from .store import Store, write_atomically
from .targets import share_of


def compile_unit(plan: Plan, settings: Settings, store: Store, scratch: Path) -> str:
    """Writes the output and the dependency file, and returns the warnings."""
    first = plan.passes[0]
    context = Context(settings, store, Files(), scratch, identify(first.words[0], store))
    headers = _precompiled_headers(context, plan)
    outcomes: list[Outcome] = [header.outcome for header in headers if header]
    for job, header in zip(plan.devices, headers, strict=False):
        share = share_of(job.value("-target-cpu"), plan.version, settings.admit)
        outcome, image = DevicePass(context, job, header, share).compile()
        outcomes.append(outcome)
        write_atomically(output_of(job), image)
    tool_warnings = [tool.run() for tool in plan.tools]
    if plan.host:
        outcome, image = compile_host(context, plan.host, headers[-1])
        outcomes.append(outcome)
        if bundle := plan.host.value("-fcuda-include-gpubinary"):
            image = attach(image, Path(bundle).read_bytes())
        write_atomically(output_of(plan.host), image)
    files = [first.source, *(file for outcome in outcomes for file in outcome.files)]
    write_depfile(plan.passes[-1], files)
    return "".join([plan.warnings, *(outcome.warnings for outcome in outcomes), *tool_warnings])


def _precompiled_headers(context: Context, plan: Plan) -> list[Header | None]:
    """One for every pass or for none, since host and device must agree on what is registered."""
    first = plan.passes[0]
    prefix = choose_prefix(first, first.source, context.settings.pch) if plan.devices else None
    headers = [precompile(context, job, prefix) if prefix else None for job in plan.passes]
    return headers if all(headers) else [None] * len(headers)
