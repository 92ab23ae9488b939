"""Times ringkit against its targets. The unit is the Helm floor, measured in the same run."""

import argparse
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import fleet
from tests.support.programs import program
from tests.support.shell import RINGKIT, write

SERVICES, RINGS, REPEATS = 40, 5, 3


class Bench:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.cores = (
            len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        )
        self.environ = {
            "PATH": f"{program('helm').parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(root),
        }
        self.chart = write(root / "floor", fleet.CHART) / "app"

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.root))

    def timed(self, *argv: object, cwd: Path | None = None) -> tuple[float, float, str]:
        """Seconds, its largest process's peak megabytes, and its output. The cache is empty."""
        environ = self.environ | {"RINGKIT_CACHE": str(self.folder())}
        with tempfile.TemporaryFile("w+") as said:
            started = time.perf_counter()
            child = subprocess.Popen(
                list(map(str, argv)), cwd=cwd, env=environ, stdout=said, stderr=said
            )
            _, status, usage = os.wait4(child.pid, 0)
            seconds, child.returncode = time.perf_counter() - started, status
            said.seek(0)
            if status:
                sys.exit(f"{argv} failed:\n{said.read()}")
            return (
                seconds,
                usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024),
                said.read(),
            )

    def ringkit(self, expected: str, *args: object, cwd: Path | None = None) -> tuple[float, float]:
        """A run that did not do the work must not pass for a quick one."""
        seconds, megabytes, said = self.timed(RINGKIT, *args, "--json", cwd=cwd)
        if expected not in said:
            sys.exit(f"ringkit {args} did not say {expected}:\n{said[:2000]}")
        return seconds, megabytes

    def floor(self) -> float:
        def template(_: int) -> None:
            subprocess.run(
                ["helm", "template", "app", self.chart],
                env=self.environ,
                stdout=subprocess.DEVNULL,
                check=True,
            )

        started = time.perf_counter()
        with ThreadPoolExecutor(self.cores) as pool:
            list(pool.map(template, range(SERVICES * RINGS)))
        return time.perf_counter() - started

    def clone(self, repository: Path) -> Path:
        folder = self.folder()
        fleet.git(folder, "clone", "-q", repository.as_uri(), ".")
        return folder

    def cold(self, made: fleet.Fleet, services: int) -> tuple[float, float]:
        return self.ringkit(
            f'"rendered": {services * RINGS},', "materialize", cwd=self.clone(made.hld)
        )

    def round(self) -> dict[str, float]:
        made = fleet.build(self.folder() / "fleet", SERVICES, RINGS)
        times = {"floor": self.floor(), "cold": self.cold(made, SERVICES)[0]}
        source, hld = self.clone(made.first_source), ("--hld", made.hld.as_uri())
        fleet.git(source, "checkout", "-q", "ring1")
        fleet.git(source, "commit", "-q", "--allow-empty", "-m", "Work")
        fleet.git(source, "push", "-q")
        times["release"] = self.ringkit('"opened"', "release", *hld, cwd=source)[0]
        times["status"] = self.ringkit('"proposed"', "status", *hld)[0]
        self.ringkit('"merged"', "pr", "merge", "release/service-000/ring1", *hld)
        times["one"] = self.ringkit('"rendered": 1,', "materialize", cwd=self.clone(made.hld))[0]
        if shutil.which("fab"):
            times["fab"] = self.timed(
                "sh", "-c", "fab install && fab generate prod", cwd=self.clone(made.hld)
            )[0]
        return times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--quick", action="store_true", help="one round; no large fleet, no controller"
    )
    quick = parser.parse_args().quick
    missed = []

    def row(
        work: str, figure: str, value: float | None = None, most: float = 0, unit: str = ""
    ) -> None:
        against = "" if value is None else f"{value:.2f} {unit} | {most:g}"
        missed.extend([work] if value is not None and value > most else [])
        print(f"| {work} | {figure} | {against or '|'} |", flush=True)

    with tempfile.TemporaryDirectory(prefix="ringkit-bench-") as root:
        bench = Bench(Path(root))
        print(f"{bench.cores} cores, {platform.machine()}, Python {platform.python_version()}\n")
        print("| Work | Measured | In its unit | At most |\n|---|---|---|---|")
        rounds = [bench.round() for _ in range(1 if quick else REPEATS)]
        median = {key: statistics.median(each[key] for each in rounds) for key in rounds[0]}
        floor = median["floor"]
        row("The Helm floor", f"{floor:.2f} s")
        for key, work, most in (
            ("cold", "`materialize`, nothing published", 1.35),
            ("one", "`materialize`, one changed ring", 0.2),
            ("release", "`release` of one ring", 0.2),
            ("status", "`status`", 0.25),
        ):
            row(work, f"{median[key]:.2f} s", median[key] / floor, most, "floors")
        if "fab" in median:
            row(
                "`fab install && fab generate`",
                f"{median['fab']:.2f} s, {median['fab'] / floor:.2f} floors",
            )
        pairs = [
            (
                bench.timed(RINGKIT, "--help")[0],
                bench.timed(sys.executable, "-c", "import click")[0],
            )
            for _ in range(11)
        ]
        helped, clicked = map(statistics.median, zip(*pairs, strict=True))
        row(
            "`ringkit --help`",
            f"{helped * 1000:.0f} ms",
            helped / clicked,
            3,
            "times `import click`",
        )
        if not quick:
            seconds, megabytes = bench.cold(
                fleet.build(bench.folder() / "large", 10 * SERVICES, RINGS), 10 * SERVICES
            )
            row(
                "Ten times the fleet",
                f"{seconds:.1f} s",
                seconds / median["cold"],
                11,
                "times the first",
            )
            row("Its peak memory", f"{megabytes:.0f} MB", megabytes, 500, "MB")
            row("The controller converges on 200 rings", _controller())
    print(f"\nMissed: {', '.join(missed)}" if missed else "\nEvery target is met.")
    return bool(missed)


def _controller() -> str:
    import pytest

    from bench.controller import measure

    try:
        return f"{measure(SERVICES * RINGS):.1f} s"
    except pytest.skip.Exception as reason:
        return f"not measured: it {reason}"


if __name__ == "__main__":
    sys.exit(main())
