"""Plain code, or HIP's host pass: the same for every target once device code is left out."""

import hashlib

from .errors import Uncacheable
from .fatbin import PLACEHOLDER
from .job import Job
from .passes import Context, Header, Outcome, bare, remembered, run_recorded


def compile_host(context: Context, job: Job, header: Header | None) -> tuple[Outcome, bytes]:
    """The pass's outcome and its object, which holds a placeholder for the device code."""
    store, common, source = context.store, bare(job), job.source
    embeds = bool(job.value("-fcuda-include-gpubinary"))

    def compute() -> Outcome:
        output, placeholder = context.scratch / "host.o", context.scratch / "placeholder"
        command = common
        if embeds:
            placeholder.write_bytes(PLACEHOLDER)
            command = command.plus("-fcuda-include-gpubinary", str(placeholder))
        command = command.plus("-emit-obj", "-o", str(output))
        outcome = run_recorded(context, command, source, header, language=job.language)
        key = hashlib.sha256(image := output.read_bytes()).hexdigest()
        store.put(key, image)
        return outcome._replace(result=key)

    identity: list[object] = [common.words, source, header and header.key, embeds]
    stage = "host" if job.language == "hip" else job.language
    outcome = remembered(context, stage, identity, compute, lambda key: bool(store.get(key)))
    image = store.get(outcome.result)
    if image is None:
        raise Uncacheable("the cache is too small to hold this unit")
    return outcome, image
