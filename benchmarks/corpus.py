"""Working TensorFlow code from PyPI, downloaded on first use and never installed or run from here."""

import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

PACKAGES = {
    "tf-slim": "1.1.0",
    "keras": "3.16.0",
    "tf-keras": "2.22.0",
    "tf-models-official": "2.20.0",
    "tensor2tensor": "1.15.7",
    "tf-object-detection": "0.0.3",
    "tensorflow-gan": "2.1.0",
    "keras-applications": "1.0.8",
    "segmentation-models": "1.0.1",
    "efficientnet": "1.1.1",
}
_PINS = Path(__file__).with_name("wider_corpus.txt").read_text().splitlines()
WIDER = dict(pin.split("==") for pin in _PINS if not pin.startswith("#"))


def package(name: str) -> Path:
    """The unpacked wheel. TFLSP_CORPUS moves the folder that holds them."""
    folder = Path(os.environ.get("TFLSP_CORPUS", Path(tempfile.gettempdir(), "tflsp-corpus")), name)
    if not folder.exists():
        with tempfile.TemporaryDirectory() as scratch:
            pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--only-binary", ":all:"]
            pin = f"{name}=={(PACKAGES | WIDER)[name]}"
            subprocess.run([*pip, "--ignore-requires-python", "-d", scratch, pin], check=True)
            with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
                wheel.extractall(folder)
    return folder


def sources(folder: Path) -> list[Path]:
    """Its Python files, without the tests: many of those provoke errors on purpose."""
    return [path for path in sorted(folder.rglob("*.py")) if not path.name.endswith("_test.py")]


def line_count(paths: list[Path]) -> int:
    return sum(path.read_bytes().count(b"\n") for path in paths)
