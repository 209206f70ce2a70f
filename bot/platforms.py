"""Says, before pip fails, that the pinned libraries have no build for this machine.

`make install` runs it before anything is installed, perhaps on an old Python, so it uses the standard library alone.
"""

from __future__ import annotations

import platform
import re
import sys
import sysconfig
from typing import NamedTuple

OLDEST_PYTHON, NEWEST_PYTHON, NEWEST_ON_INTEL_MACS = (3, 11), (3, 14), (3, 13)
OLDEST_GLIBC = (2, 28)
OLDEST_MACOS = {"arm64": 14, "x86_64": 13}


class Machine(NamedTuple):
    system: str
    processor: str
    release: str
    """Of macOS, or of glibc on Linux."""
    python: tuple[int, ...]
    implementation: str = "CPython"


def this_machine() -> Machine:
    system = platform.system()
    # What counts is what this Python was built for: an x86-64 one also runs on Windows on ARM.
    processor = sysconfig.get_platform() if system == "Windows" else platform.machine()
    library, version = platform.libc_ver()
    return Machine(
        system,
        processor if sys.maxsize > 2**32 else "32-bit",
        version if library == "glibc" else platform.mac_ver()[0],
        sys.version_info[:2],
        "free-threaded" if sysconfig.get_config_var("Py_GIL_DISABLED") else platform.python_implementation(),
    )


def refusal(machine: Machine) -> str | None:
    system, processor, release, python, implementation = machine
    numbers = tuple(map(int, re.findall(r"\d+", release)))
    newest = NEWEST_ON_INTEL_MACS if (system, processor) == ("Darwin", "x86_64") else NEWEST_PYTHON
    if system not in ("Linux", "Darwin", "Windows"):
        return f"Quartile runs on Linux, macOS and Windows, and this is {system}."
    if processor not in ("x86_64", "aarch64", "arm64", "win-amd64"):
        return f"Quartile needs a Python for x86-64, or on Linux and macOS for 64-bit ARM, and this one is {processor}."
    if system == "Linux" and numbers < OLDEST_GLIBC:
        found = f"glibc {release}" if release else "another C library, as Alpine does"
        return f"Quartile needs glibc {_dotted(OLDEST_GLIBC)} or later, and this Linux has {found}; use the Dockerfile."
    if system == "Darwin" and numbers < (OLDEST_MACOS[processor],):
        return f"Quartile needs macOS {OLDEST_MACOS[processor]} or later on this processor, and this is {release}."
    if implementation != "CPython" or not OLDEST_PYTHON <= python <= newest:
        return (
            f"Quartile needs CPython {_dotted(OLDEST_PYTHON)} to {_dotted(newest)} here, and this is"
            f" {implementation} {_dotted(python)}; name another with make PYTHON=..."
        )
    return None


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))


if __name__ == "__main__":
    sys.exit(refusal(this_machine()))
