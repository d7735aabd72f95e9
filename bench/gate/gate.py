#!/usr/bin/env python3
"""Measures racehunt as a merge gate, on the modules in regressions.toml.

    gate.py fetch DIR                   copy the modules into DIR, each as a Git checkout
    gate.py harmless DIR [MODULE...]    count the runs that harmless edits turn red
    gate.py planted DIR [NAME...]       count the planted regressions that -since fails
    gate.py nights DIR RUNS TIME        count the deep bugs that so many runs of that length find in all

racehunt must be on the PATH. Published tests may dial out, so cut off the network after fetch.
"""

import json
import random
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from pathlib import Path
from typing import Any

Table = dict[str, Any]
PLAN: Table = tomllib.loads(Path(__file__).with_name("regressions.toml").read_text())

EDITS, SEEDS = 5, 6
STATEMENTS = ["// A remark.", "func() {}()", "harmless.Add(1)", "harmless.Add(1)"]


def run(checkout: Path, *command: str) -> str:
    return subprocess.run(command, cwd=checkout, check=True, stdout=subprocess.PIPE, text=True).stdout


def fetch(root: Path, name: str) -> None:
    root.mkdir(parents=True, exist_ok=True)
    module = json.loads(run(root, "go", "mod", "download", "-json", PLAN["modules"][name]["version"]))
    checkout = root / name
    shutil.copytree(module["Dir"], checkout)
    run(checkout, "chmod", "-R", "u+w", ".")
    run(checkout, "go", "mod", "download")
    run(checkout, "git", "init", "-q", "-b", "main")
    run(checkout, "git", "add", "-A")
    run(checkout, "git", "-c", "user.name=gate", "-c", "user.email=gate@example.com", "commit", "-qm", "base")


def reset(checkout: Path) -> None:
    run(checkout, "git", "checkout", "-q", ".")
    run(checkout, "git", "clean", "-fdq")


def hunt(checkout: Path, *args: str) -> Table:
    """Returns the summary of one racehunt test, with its exit status."""
    out = tempfile.mkdtemp(prefix=checkout.name + "-", dir=checkout.parent)
    command = ["racehunt", "test", "-json", "-prove=0", "-workers=1", "-out", out, *args]
    done = subprocess.run(command, cwd=checkout, capture_output=True, text=True, check=False)
    if not done.stdout:
        sys.exit(done.stderr)
    return json.loads(done.stdout) | {"status": done.returncode, "out": out}


def new_findings(summary: Table) -> list[Table]:
    findings = [each for f in summary["findings"] for each in [f, *f.get("also", [])]]
    return [f for f in findings if not f.get("old") and not f.get("advice")]


def tell(label: str, summary: Table) -> None:
    failed = sorted({f"{f['test']} ({f['kind']})" for f in new_findings(summary)})
    print(f"{label}: exit {summary['status']}, {summary['schedules']} schedules, {summary['seconds']:.0f} s",
          *failed, summary["out"] if summary["status"] else "", flush=True)


def edit_harmlessly(checkout: Path, files: list[str], seed: int) -> None:
    """Adds a statement to a few functions that synchronise, in each file."""
    chance = random.Random(seed)
    for name in files:
        path = checkout / name
        code = path.read_text()
        starts = [m.end() for m in re.finditer(r"(?m)^func .*\{\n", code)]
        starts = [at for at in starts if re.search(r"Lock\(\)|go func|<-", code[at : code.find("\n}\n", at)])]
        for at in sorted(chance.sample(starts, min(3, len(starts))), reverse=True):
            code = f"{code[:at]}\t{chance.choice(STATEMENTS)}\n{code[at:]}"
        path.write_text(code)
        package = re.findall(r"(?m)^package \w+", code)[0]
        path.with_name("harmless.go").write_text(f'{package}\n\nimport "sync/atomic"\n\nvar harmless atomic.Int64\n')


def harmless(root: Path, name: str) -> None:
    module, checkout, baseline = PLAN["modules"][name], root / name, str(root / f"{name}.baseline")
    reset(checkout)
    if not Path(baseline).exists():
        written = hunt(checkout, "-plain=false", "-seed=1", module["baseline"], "-baseline", baseline, "-update-baseline")
        tell(f"{name} baseline", written)
    gates = {"-since": "main", "-baseline": baseline}
    statuses: Counter[str] = Counter()
    for edit in range(EDITS):
        reset(checkout)
        edit_harmlessly(checkout, module["edit"], edit)
        for seed in range(100 + edit * SEEDS, 100 + (edit + 1) * SEEDS):
            for gate, value in gates.items():
                summary = hunt(checkout, "-plain=false", f"-seed={seed}", module["gate"], gate, value)
                statuses[f"{gate} exit {summary['status']}"] += 1
                tell(f"{name} {gate} seed {seed}", summary)
    print(name, dict(statuses))


def plant(checkout: Path, regression: Table) -> None:
    path = checkout / regression["file"]
    code = path.read_text()
    for old, new in regression["edits"]:
        if old not in code:
            sys.exit(f"{path} has no {old!r}")
        code = code.replace(old, new, 1)
    path.write_text(code)
    if "test" in regression:
        package = re.findall(r"(?m)^package \w+", code)[0]
        path.with_name("planted_test.go").write_text(f"{package}\n\n{regression['test']}")


def planted(root: Path, names: list[str]) -> None:
    found = tried = 0
    for name in names:
        regression = PLAN["regressions"][name]
        checkout = root / regression["module"]
        reset(checkout)
        plant(checkout, regression)
        summary = hunt(checkout, "-since", "main", "-seed", "1", "-failfast", f"./{Path(regression['file']).parent}")
        if any(f.get("plain") for f in summary["findings"]):
            tell(f"{name} does not count, since go test fails it", summary)
            continue
        tried, found = tried + 1, found + (summary["status"] == 1)
        tell(name, summary)
    print(f"-since failed {found} of {tried}")


def nights(root: Path, runs: int, time: str) -> None:
    checkout = Path(tempfile.mkdtemp(prefix="deep-", dir=root))  # runs are remembered by their folder
    shutil.copytree(Path(__file__).parent / "testdata" / "deep", checkout, dirs_exist_ok=True)
    for night in range(runs):
        tell(f"run {night + 1} of {time}", hunt(checkout, "-time", time))


def main(args: list[str]) -> None:
    match args:
        case ["fetch", root]:
            for name in PLAN["modules"]:
                fetch(Path(root).resolve(), name)
        case ["harmless", root, *names]:
            for name in names or PLAN["modules"]:
                harmless(Path(root).resolve(), name)
        case ["planted", root, *names]:
            planted(Path(root).resolve(), names or list(PLAN["regressions"]))
        case ["nights", root, runs, time]:
            nights(Path(root).resolve(), int(runs), time)
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main(sys.argv[1:])
