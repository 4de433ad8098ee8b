"""Checks format, layout, naming and types."""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tools import peers
from tools.lint import includes, tidy
from tools.workspace import ROOT, cached

Action = Callable[[list[Path]], bool]

CPP = ("*.h", "*.cc")
PYTHON = ("*.py",)
GO = ("*.go",)
JAVASCRIPT = ("*.js",)
WEB = (*JAVASCRIPT, "*.css", "*.html")
SHELL = ("dev", ".ci/run", "*.sh")


@dataclass(frozen=True)
class Check:
    name: str
    patterns: tuple[str, ...]
    run: Action
    fix: Action | None = None


def command(*words: str) -> Action:
    return lambda files: subprocess.run([*words, *files]).returncode == 0


def python(*words: str) -> Action:
    return command(sys.executable, "-m", *words)


def node(program: str, *words: str) -> Action:
    """Runs a pinned npm package. Its settings are copied to where they can import the others."""

    def run(files: list[Path]) -> bool:
        sources = list((ROOT / "tools/lint/javascript").glob("*.js*"))

        def install(folder: Path) -> None:
            for source in sources:
                shutil.copy(source, folder)
            flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
            subprocess.run(["npm", "ci", *flags], cwd=folder, check=True)

        folder = cached("javascript", sources, install)
        return command(f"{folder}/node_modules/.bin/{program}", *words)(files)

    return run


def tsc(_: list[Path]) -> bool:
    return node("tsc", "--project", ".cache/javascript")([])


def gofmt(files: list[Path]) -> bool:
    # Differences alone do not make an older gofmt fail.
    run = subprocess.run(["gofmt", "-d", *files], stdout=subprocess.PIPE, text=True)
    print(run.stdout, end="")
    return run.returncode == 0 and not run.stdout


def go_vet(_: list[Path]) -> bool:
    peers.go("vet")
    return True


def javac(_: list[Path]) -> bool:
    for version in peers.JAVA_CLIENT_VERSIONS:
        peers.java_driver(version)  # Compiles with warnings as errors.
    peers.grpc_java_driver()
    return True


CHECKS = [
    Check("includes", CPP, includes.check),
    Check(
        "clang-format",
        CPP,
        command("clang-format-19", "--dry-run", "--Werror"),
        fix=command("clang-format-19", "-i"),
    ),
    Check(
        "ruff-check",
        PYTHON,
        python("ruff", "check", "--quiet"),
        fix=python("ruff", "check", "--quiet", "--select=I", "--fix-only"),
    ),
    Check(
        "ruff-format",
        PYTHON,
        python("ruff", "format", "--quiet", "--diff"),
        fix=python("ruff", "format", "--quiet"),
    ),
    Check("mypy", PYTHON, python("mypy", "--no-error-summary")),
    Check(
        "prettier",
        WEB,
        node("prettier", "--print-width=100", "--log-level=warn", "--check"),
        fix=node("prettier", "--print-width=100", "--log-level=warn", "--write"),
    ),
    Check("eslint", JAVASCRIPT, node("eslint", "--config=.cache/javascript/eslint.config.js")),
    Check("tsc", JAVASCRIPT, tsc),
    Check("shellcheck", SHELL, command("shellcheck")),
    Check("gofmt", GO, gofmt, fix=command("gofmt", "-w")),
    Check("go-vet", GO, go_vet),
    Check("javac", ("*.java",), javac),
    Check("clang-tidy", CPP, tidy.check),
]


def files_under(path: str) -> list[Path]:
    """The files that git has or would take, as paths from the root."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", path]
    names = subprocess.run(listing, stdout=subprocess.PIPE, text=True).stdout.split("\0")
    if files := [file for file in map(Path, names) if file.is_file()]:
        return files
    raise argparse.ArgumentTypeError(f"the repository has no file at {path}")


def passes(check: Check, files: list[Path], *, fix: bool) -> bool:
    started = time.monotonic()
    try:
        if fix and check.fix:
            check.fix(files)
        passed = check.run(files)
    except subprocess.CalledProcessError:  # The program has said why.
        passed = False
    verdict, seconds = "ok" if passed else "FAILED", time.monotonic() - started
    print(f"{check.name:<13}{verdict:<7}{len(files):>4} files {seconds:6.1f} s", flush=True)
    return passed


def main() -> int:
    os.chdir(ROOT)
    parser = argparse.ArgumentParser(prog="./dev lint", description=__doc__)
    parser.add_argument(
        "paths",
        nargs="*",
        type=files_under,
        metavar="PATH",
        help="a file or folder, from the repository's root; default: everything",
    )
    parser.add_argument("--fix", action="store_true", help="format the files first")
    names = [check.name for check in CHECKS]
    for flag, meaning in (("--skip", "leave out one of: %(choices)s"), ("--only", "run just that")):
        parser.add_argument(
            flag, action="append", default=[], choices=names, metavar="CHECK", help=meaning
        )
    arguments = parser.parse_args()
    files = sorted({file for group in arguments.paths or [files_under(".")] for file in group})

    chosen = set(arguments.only or names) - set(arguments.skip)
    results = []
    for check in CHECKS:
        matching = [file for file in files if any(map(file.match, check.patterns))]
        if matching and check.name in chosen:
            results.append(passes(check, matching, fix=arguments.fix))
    if not results:
        parser.error("no check applies to those files")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
