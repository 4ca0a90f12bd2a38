"""The device pass: a front end for each distinct source, and a back end for each distinct IR."""

import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from .backend import run_back_end
from .canonical import canonicalise
from .codeobject import restore, restore_names
from .errors import Uncacheable
from .job import Job
from .passes import Context, Header, Outcome, bare, remembered, run_recorded
from .pch import precompile
from .prefix import FORCED_ONLY
from .targets import Share
from .twins import compare, for_stand_in, poison

_TO_IR = ("-emit-llvm", "-emit-llvm-uselists", "-disable-llvm-passes")
_SILENCED = b'diagnostic ignored "-Wpass-failed"'


class DevicePass:
    def __init__(
        self, context: Context, job: Job, header: Header | None, share: Share | None
    ) -> None:
        self.context, self.job, self.header, self.share = context, job, header, share

    def compile(self) -> tuple[Outcome, bytes]:
        """The pass's outcome and its relocatable object."""
        outcome = remembered(
            self.context, "front end", self._identity(), self._compute, self._is_stored
        )
        entry = self.context.store.get(outcome.result["key"])
        if entry is None:
            raise Uncacheable("the cache is too small to hold this unit")
        warnings, _, image = entry.partition(b"\0")
        if (names := outcome.result["names"]) is not None:
            image = restore(image, names, self.share if outcome.result["shared"] else None)
            warnings = _unsilenced(restore_names(warnings, names), outcome)
        return outcome._replace(warnings=outcome.warnings + os.fsdecode(warnings)), image

    def _identity(self) -> list[object]:
        share = self.share
        swap = (share.target, share.stand_in) if share and share.target != share.stand_in else None
        return [bare(self.job).words, self.job.source, self.header and self.header.key, swap]

    def _is_stored(self, result: Any) -> bool:
        return result is None or self.context.store.get(result["key"]) is not None

    def _compute(self) -> Outcome:
        if not self.job.is_split:
            return self._in_one_piece()
        if self.share:
            with suppress(Uncacheable):
                outcome = self._through_stand_in(self.share)
                if outcome and outcome.result:
                    return outcome
        outcome, ir = self._front_end(*_TO_IR)
        try:
            result = (self.share and self._back_end(ir, self.share)) or self._back_end(ir, None)
        except Uncacheable:
            return self._in_one_piece()
        return outcome._replace(result=result)

    def _through_stand_in(self, share: Share) -> Outcome | None:
        """One front end for the whole class, if nothing in the unit can tell its members apart."""
        context, header = self.context, self.header
        if header and header.cpu != share.stand_in.name:
            return None
        job = for_stand_in(self.job, share)
        twin = DevicePass(context, job, header, share._replace(target=share.stand_in))
        # HIP's headers name targets, so poison works only once they have been precompiled.
        if header and header.prefix != FORCED_ONLY:
            with suppress(Uncacheable):  # the unit uses a poisoned name
                return twin._for_class(poison(share))
        if share.target == share.stand_in:
            return twin._for_class()
        comparison = compare(context, bare(self.job), share, self.job.source)
        return twin._for_class()._replace(inputs=comparison.inputs) if comparison.result else None

    def _for_class(self, preamble: str = "") -> Outcome:
        """Its result is None if the code depends on the target."""

        def compute() -> Outcome:
            path = self.context.scratch / "preamble.h"
            path.write_text(preamble)
            flags = ("-Wfatal-errors", "-include", str(path)) if preamble else ()
            outcome, ir = self._front_end(*_TO_IR, *flags)
            return outcome._replace(result=self._back_end(ir, self.share))

        identity = [*self._identity(), preamble]
        return remembered(self.context, "class front end", identity, compute, self._is_stored)

    def _front_end(self, *action: str) -> tuple[Outcome, bytes]:
        output = self.context.scratch / "device.out"
        command = bare(self.job).plus(*action, "-o", str(output))
        outcome = run_recorded(self.context, command, self.job.source, self._own_header())
        return outcome, output.read_bytes()

    def _own_header(self) -> Header | None:
        """The stand-in's serves until a unit needs a front end of its own."""
        header = self.header
        if header and header.cpu != self.job.value("-target-cpu"):
            header = precompile(self.context, self.job, header.prefix)
            if header is None:
                raise Uncacheable("a header can be precompiled for the stand-in only")
        return header

    def _back_end(self, text: bytes, share: Share | None) -> dict[str, object] | None:
        """None if the code is to be shared but depends on the target."""
        ir = canonicalise(text.decode("latin-1"), share)
        if ir is None:
            return None
        job = for_stand_in(self.job, share) if share else self.job
        key, entry = run_back_end(self.context, bare(job), ir.text)
        if b"__oclc_" in entry:  # canonical IR changes their order, and the version's value
            raise Uncacheable("the device libraries' constants were not folded away")
        return {"key": key, "names": ir.names, "shared": share is not None}

    def _in_one_piece(self) -> Outcome:
        outcome, image = self._front_end("-emit-obj")
        key = hashlib.sha256(image).hexdigest()
        self.context.store.put(key, b"\0" + image)
        return outcome._replace(result={"key": key, "names": None})


def _unsilenced(warnings: bytes, outcome: Outcome) -> bytes:
    """IR has no pragmas, so a unit that silences the optimiser anywhere silences it throughout."""
    if b"[-Wpass-failed" not in warnings or not any(
        _SILENCED in Path(file).read_bytes() for file in outcome.files
    ):
        return warnings
    return re.sub(rb".*(?:\[-Wpass-failed.*|warnings? generated\.)\n", b"", warnings)
