"""The jobs of one compile, as the driver itself lists them."""

import os
import re
import shlex
import subprocess
from pathlib import Path
from typing import NamedTuple

from .errors import Uncacheable
from .flags import inputs_of, only_source
from .job import Job
from .store import digest

_WORD = re.compile(r'"((?:[^"\\]|\\.)*)"')
_STREAM = re.compile(r"/proc/|/dev/(?!shm/)")
_BANNER = re.compile(
    r'(?: "|.*clang version |Target: |Thread model: |InstalledDir: |Build config: '
    r"|(?:\w+ c|C)onfiguration file| \(in-process\))"
)


class Plan(NamedTuple):
    version: str
    devices: list[Job]
    tools: list[Job]  # the linker for each target, then the bundler
    host: Job | None
    warnings: str

    @property
    def passes(self) -> list[Job]:
        return [*self.devices, self.host] if self.host else self.devices

    @property
    def jobs(self) -> list[Job]:
        return [*self.devices, *self.tools, *self.passes[len(self.devices) :]]


def output_of(job: Job) -> Path:
    joined = [word[8:] for word in job.words if word.startswith("-output=")]
    return Path(joined[0] if joined else job.value("-o"))


def with_unit_id(command: list[str]) -> list[str]:
    """Fixes the unit's id, which clang would derive from every flag, the target among them."""
    source = only_source(command[1:])
    job = Job(command)
    if job.has("-cuid=.*"):
        return command
    # One source may be linked twice with different macros, so the object's name counts too,
    # less its suffix, which differs between systems.
    linked = not job.has("--(cuda|offload)-device-only")
    output = os.path.splitext(job.value("-o"))[0] if linked else ""  # noqa: PTH122
    names = [str(Path(name).absolute()) for name in (source, output) if name]
    return [*command, f"-cuid={digest(names)[:16]}"]


def make_plan(command: list[str], scratch: Path) -> Plan:
    """Intermediate files are planned under `scratch`."""
    if "CCC_OVERRIDE_OPTIONS" in os.environ:
        raise Uncacheable("CCC_OVERRIDE_OPTIONS is set")
    listing = scratch / "jobs"  # a pipe would wake us for each of its thousands of writes
    with listing.open("wb") as file:
        status = subprocess.call(
            [*command, "-###"],
            env={**os.environ, "TMPDIR": str(scratch)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=file,
        )
    lines = os.fsdecode(listing.read_bytes()).splitlines()
    version = re.search(r"clang version (\S+)", lines[0] if lines else "")
    warnings = "".join(f"{line}\n" for line in lines if not _BANNER.match(line))
    if status or not version or "error: " in warnings:
        raise Uncacheable("the driver refused the command, or is not clang")

    devices: list[Job] = []
    tools: list[Job] = []
    hosts: list[Job] = []
    for line in lines:
        if line.startswith("Configuration file: "):
            _check_configuration(Path(line.partition(": ")[2]))
        if not line.startswith(' "'):
            continue
        job = Job([re.sub(r"\\(.)", r"\1", w) if "\\" in w else w for w in _WORD.findall(line)])
        if _is_pass(job):
            (devices if "-fcuda-is-device" in job.words else hosts).append(job)
        elif job.value("-m") == "elf64_amdgpu" or "clang-offload-bundler" in job.words[0]:
            tools.append(job)
        else:
            raise Uncacheable("not a compile to one object")
    if len(hosts) > 1 or not (devices or hosts):
        raise Uncacheable("not a compile to one object")
    plan = Plan(version[1], devices, tools, hosts[0] if hosts else None, warnings)
    last = plan.passes[-1]
    for name in (last.source, str(output_of(plan.jobs[-1])), last.value("-dependency-file")):
        if name == "-" or _STREAM.match(name) or Path(name).is_fifo():
            raise Uncacheable(f"{name} is a stream")
    for job in plan.jobs:
        if scratch in output_of(job).parents:
            output_of(job).parent.mkdir(exist_ok=True)
    return plan


def _is_pass(job: Job) -> bool:
    return (
        job.words[1:2] == ["-cc1"]
        and job.words[-3:-1] in (["-x", "hip"], ["-x", "c"], ["-x", "c++"])
        and "-emit-obj" in job.words
    )


def _check_configuration(path: Path) -> None:
    if inputs_of(shlex.split(path.read_text(), comments=True)):
        raise Uncacheable(f"{path} names other files")
