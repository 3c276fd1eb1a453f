"""Find or install the peers, and say what is being measured on what."""

import platform
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import psutil

REQUIREMENTS = ("bambi==0.21.*", "nutpie==0.16.*", "stanli==0.24.*", "arviz>=1,<2", "pyarrow")


def _output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()


def peers_python(given: str | None, default: Path) -> str:
    """A venv that the user names is used as it is. The default one is made when first needed."""
    python, done = Path(given or default).absolute() / "bin" / "python", default / ".installed"
    if given and not python.exists():
        sys.exit(f"{given} is no venv: it has no bin/python.")
    if not given and not done.exists():
        base = shutil.which("python3.12")
        if not base or subprocess.run([base, "-m", "venv", default], check=False).returncode:
            sys.exit("The peers need python3.12 on PATH. Or give a ready venv with --peers, or pass --only-credibly.")
        subprocess.run([python, "-m", "pip", "install", "--quiet", *REQUIREMENTS], check=True)
        done.touch()
    return str(python)


def brms_version(rscript: str) -> str:
    """Empty if there is no R, or it has no brms."""
    return _output(rscript, "-e", "cat(format(packageVersion('brms')))") if shutil.which(rscript) else ""


def hardware() -> str:
    listed = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    name = listed.partition("model name")[2].partition("\n")[0].strip("\t :") or platform.processor()
    vectors = " with AVX-512" if "avx512f" in listed else " with AVX2" if "avx2" in listed else ""
    memory = f"{psutil.virtual_memory().total / 2**30:.0f} GiB"
    return f"{name}{vectors}, {psutil.cpu_count()} cores, {memory}, {platform.system()} {platform.machine()}"


def versions(peers: str | None, brms: str) -> str:
    own = ", ".join(f"{name} {version(name)}" for name in ("credibly", "numpy", "numba", "llvmlite"))
    parts = [f"{own} on Python {platform.python_version()}"]
    if peers:
        script = (
            "import importlib.metadata as m, platform, sys;"
            "print(', '.join(f'{n} {m.version(n)}' for n in sys.argv[1:]), 'on Python', platform.python_version())"
        )
        parts.append(_output(peers, "-c", script, "bambi", "pymc", "nutpie", "arviz", "stanli"))
        parts.append(f"brms {brms}" if brms else "R with brms wasn't found, so stanli is left out")
    return "; ".join(parts)
