"""The embedded runner: namespaces through bubblewrap, with no daemon."""

import shutil
import subprocess
from pathlib import Path
from typing import BinaryIO

from buildfarm.engine.runner import NOBODY, SYSTEM_FOLDERS, WORK, Command, is_root, supervise
from buildfarm.model.errors import HostError

NAMESPACES = ("--unshare-ipc", "--unshare-pid", "--unshare-net", "--unshare-uts")
HUGE_PAGES = Path("/sys/kernel/mm/transparent_hugepage")  # malloc reads it before it uses any


class BubblewrapRunner:
    name = "bubblewrap"
    isolated = True

    def __init__(self) -> None:
        program = shutil.which("bwrap")
        if program is None:
            raise HostError(
                "No container engine answers, and bubblewrap is not installed.",
                "Install the `bubblewrap` package, or start Docker or Podman.",
            )
        self._program = program
        probe = [program, *NAMESPACES, "--ro-bind", "/", "/", "--proc", "/proc", "true"]
        result = subprocess.run(probe, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            raise HostError(
                f"bubblewrap cannot make a sandbox here: {result.stderr.strip()}",
                "Allow it user namespaces (`make setup` does so on Ubuntu), or start Docker.",
            )

    def run(self, command: Command, log: BinaryIO) -> int:
        log.flush()
        with subprocess.Popen(
            self._arguments(command, "--new-session"),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            env={},  # the sandbox can read its first process's environment
            start_new_session=True,
        ) as process:
            try:
                return supervise(command, log, lambda seconds: wait_for(process, seconds))
            finally:
                process.kill()

    def interact(self, command: Command) -> int:
        return subprocess.run(self._arguments(command), env={}, check=False).returncode

    def _arguments(self, command: Command, *options: str) -> list[str]:
        if command.image.root is None:
            raise HostError(
                f"The image {command.image.reference} needs a container engine.",
                "Start Docker or Podman, or declare the toolchain as a package list.",
            )
        arguments = [self._program, *options, *NAMESPACES, "--die-with-parent"]
        arguments += ["--hostname", "buildfarm", *root_arguments(command.image.root)]
        arguments += [
            "--perms",
            "1777",
            "--tmpfs",
            "/tmp",
            "--perms",
            "1777",
            "--tmpfs",
            "/dev/shm",
        ]
        arguments += ["--dir", WORK]
        for parent in reversed(HUGE_PAGES.parents[:-1]):
            arguments += ["--perms", "0755", "--dir", str(parent)]
        arguments += ["--ro-bind-try", str(HUGE_PAGES), str(HUGE_PAGES)]
        for mount in command.mounts:
            # Parents that bubblewrap makes by itself are closed to other users.
            arguments += ["--perms", "0755", "--dir", str(Path(mount.target).parent)]
            arguments += ["--bind" if mount.writable else "--ro-bind", str(mount.source)]
            arguments.append(mount.target)
        arguments += ["--remount-ro", "/", "--chdir", "/", "--cap-drop", "ALL"]
        if is_root():
            # A user namespace would only rename root, so really become nobody.
            arguments += ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID", "setpriv"]
            arguments += [f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
            arguments.append("--inh-caps=-all")
        # Only now, or a recipe's LD_PRELOAD would reach the programs above.
        arguments += ["env", *(f"{name}={value}" for name, value in command.environment.items())]
        return [*arguments, "sh", "-c", f'umask 022 && cd {WORK} && exec "$@"', "sh", *command.argv]


def root_arguments(root: Path) -> list[str]:
    """bubblewrap's options that show an unpacked image as the system."""
    arguments = ["--proc", "/proc", "--dev", "/dev"]
    for name in SYSTEM_FOLDERS:
        if (root / name).is_symlink():
            arguments += ["--symlink", str((root / name).readlink()), f"/{name}"]
        elif (root / name).is_dir():
            arguments += ["--ro-bind", str(root / name), f"/{name}"]
    return arguments


def wait_for(process: "subprocess.Popen[bytes]", seconds: float) -> int | None:
    try:
        return process.wait(seconds)
    except subprocess.TimeoutExpired:
        return None
