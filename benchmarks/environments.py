"""A virtual environment for each peer, installed from the package index on first use."""

import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks import Skipped

SCRIPTS = Path(__file__).parent / "peers"
# Whatever asks for torch gets the CPU build or an error, never gigabytes of CUDA.
_CONSTRAINTS = "torch==2.13.0+cpu\n"


def environment(
    work: Path, name: str, requirements: Sequence[str], python: tuple[int, int] = (3, 11)
) -> Path:
    """The interpreter of an environment with these requirements and at least this Python."""
    folder = work.absolute() / "envs" / name
    interpreter, receipt = folder / "bin" / "python", folder / "requirements.txt"
    wanted = "".join(f"{line}\n" for line in requirements)
    if receipt.exists() and receipt.read_text() == wanted:
        return interpreter
    print(f"Installing {name} in {folder}", file=sys.stderr)
    _run(name, _interpreter(folder.parent, python), "-m", "venv", "--clear", folder)
    constraints = folder / "constraints.txt"
    constraints.write_text(_CONSTRAINTS)
    _run(name, interpreter, "-m", "pip", "install", "-q", "-c", constraints, *requirements)
    receipt.write_text(wanted)
    return interpreter


def installed(interpreter: Path) -> dict[str, str]:
    """The version of every package in an environment."""
    found = interpreter.parent.parent.glob("lib/python*/site-packages/*.dist-info")
    return dict(sorted((path.stem.split("-")[0], path.stem.split("-")[1]) for path in found))


def _interpreter(envs: Path, least: tuple[int, int]) -> Path:
    if sys.version_info >= least:
        return Path(sys.executable)
    for minor in range(least[1], least[1] + 4):
        found = shutil.which(f"python3.{minor}")
        # A version manager's shim is on PATH even when it can't run.
        if found and subprocess.run([found, "-V"], capture_output=True).returncode == 0:
            return Path(found)
    version = f"3.{least[1]}"
    prefix = envs / f"python{version}"
    if not (prefix / "bin" / "python").exists():
        if not shutil.which("micromamba"):
            raise Skipped(f"It needs Python {version}. Put python{version} or micromamba on PATH.")
        create = ["micromamba", "create", "-qy", "-p", str(prefix), "-c", "conda-forge"]
        _run(f"Python {version}", *create, f"python={version}")
    return prefix / "bin" / "python"


def _run(name: str, *command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise Skipped(f"{name} could not be installed: {done.stderr.strip()[-400:]}")
