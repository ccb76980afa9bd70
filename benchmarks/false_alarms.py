"""Checks packages of working code, and fails on a crash or on a finding that verdicts.toml does not list.

    python benchmarks/false_alarms.py [PACKAGE... | --wider]

Test files are left out. The default is the packages in corpus.py; --wider is those in wider_corpus.txt.
"""

import json
import os
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path

import corpus

CHECK = [sys.executable, "-m", "tflsp", "check", "--format", "json", "--no-cache", "--exclude", "*_test.py"]
VERDICTS = tomllib.loads(Path(__file__).with_name("verdicts.toml").read_text())


def check(folder: Path) -> subprocess.CompletedProcess[str]:
    # In strict mode a fault in the model of an op ends the run, where it would cost one value.
    strict = {**os.environ, "TFLSP_STRICT": "1"}
    return subprocess.run(CHECK, cwd=folder, env=strict, capture_output=True, text=True, check=False)


def survey(name: str) -> Counter[str]:
    """Prints a package's findings, and counts them by their verdicts."""
    folder = corpus.package(name)
    counts, run = Counter(lines=corpus.line_count(corpus.sources(folder))), check(folder)
    try:
        findings = json.loads(run.stdout)["diagnostics"]
    except ValueError:
        print(f"{name}: internal error\n{run.stderr}")
        return counts + Counter(crashes=1)
    for finding in findings:
        path, line, rule = finding["path"], finding["line"], finding["rule"]
        listed = (word for word, rules in VERDICTS.items() if line in rules.get(rule, {}).get(path, ()))
        verdict = next(listed, "new")
        counts[verdict] += 1
        print(f"{path}:{line}: {rule}: {finding['message']} ({verdict})", flush=True)
    return counts


def main(names: list[str]) -> int:
    names = list(corpus.WIDER) if names == ["--wider"] else names or list(corpus.PACKAGES)
    if unknown := set(names).difference(corpus.PACKAGES, corpus.WIDER):
        sys.exit(f"no package {', '.join(sorted(unknown))}\n{__doc__}")
    rows = {name: survey(name) for name in names}
    rows["all"] = total = sum(rows.values(), Counter())
    columns = ("lines", "true", "false", "new", "crashes")
    print(f"{'package':30}" + "".join(f"{column:>11}" for column in columns))
    for name, row in rows.items():
        print(f"{name:30}" + "".join(f"{row[column]:>11,}" for column in columns))
    return int(bool(total["new"] or total["crashes"]))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
