"""`--fix`, `--unsafe-fixes`, `--diff` and `--no-verify`."""

import codecs
import json
import os
import subprocess
import sys
from unittest import mock

import pytest

from tests.fixing import SMALL, TF1, check
from tests.projects import notebook, tflsp, write
from tflsp.cli.files import NotWritten, Rewritten, write_together

WRONG = "import tensorflow as tf\n# café\nflat = tf.reshape(tf.zeros([8, 6, 6, 2]), [8, 3 * 3 * 2])\n"
RIGHT = WRONG.replace("3 * 3", "6 * 6")
WIDE = TF1 + "w = tf.Variable(tf.zeros([100, 90]))\ny = tf.matmul(tf.ones([2, 100]), w)\n"


@pytest.mark.parametrize(
    "encode",
    [
        str.encode,
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        lambda text: ("# coding: latin-1\n" + text).encode("latin-1"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n", 1).rstrip().encode(),
    ],
)
def test_the_encoding_mark_and_line_ends_stay(tmp_path, encode):
    ran = check(write(tmp_path, {"a.py": encode(WRONG)}), "--fix")
    assert ran.code == 0 and (tmp_path / "a.py").read_bytes() == encode(RIGHT)


def test_a_file_in_the_newest_syntax_is_fixed(tmp_path):
    new = "type Pair[T] = tuple[T, T]\ndef first[T](pair): return f'{pair['a']}', t'{pair}'\n"
    assert check(write(tmp_path, {"a.py": new + WRONG}), "--fix").code == 0
    assert (tmp_path / "a.py").read_text() == new + RIGHT


def test_new_lines_end_as_the_old_ones_do(tmp_path):
    write(tmp_path, {"a.py": WIDE.replace("\n", "\r\n").encode()})
    assert check(tmp_path, "--fix", "--unsafe-fixes", "--max-variable-size", SMALL).code == 0
    data = (tmp_path / "a.py").read_bytes()
    assert data.count(b"\n") == data.count(b"\r\n") > 3


def test_the_mode_and_a_link_stay(tmp_path):
    write(tmp_path, {"real/a.py": WRONG})
    (tmp_path / "real/a.py").chmod(0o751)
    (tmp_path / "link.py").symlink_to("real/a.py")
    assert check(tmp_path, "--fix", "link.py").code == 0
    assert (tmp_path / "link.py").is_symlink() and (tmp_path / "real/a.py").read_text() == RIGHT
    assert (tmp_path / "real/a.py").stat().st_mode & 0o777 == 0o751
    assert os.listdir(tmp_path / "real") == ["a.py"]


def test_a_notebook_keeps_its_other_cells(tmp_path):
    cells = ["# Title", "%matplotlib inline\nimport tensorflow as tf", "!ls\n" + WRONG.split("\n")[2]]
    assert check(write(tmp_path, {"a.ipynb": notebook(*cells)}), "--fix").code == 0
    assert (tmp_path / "a.ipynb").read_text() == notebook(*(cell.replace("3 * 3", "6 * 6") for cell in cells))


def test_git_applies_the_patch(tmp_path):
    write(tmp_path, {"my dir/a.py": WRONG.replace("\n", "\r\n").rstrip().encode(), "b.py": WRONG})
    ran = check(tmp_path, "--diff")
    assert ran.code == 1 and (tmp_path / "b.py").read_text() == WRONG
    subprocess.run(["git", "apply"], cwd=tmp_path, input=ran.out.encode(), check=True)
    assert check(tmp_path, "--diff").out == "" and check(tmp_path).code == 0


def test_an_unsafe_fix_needs_its_flag_and_says_what_it_changes(tmp_path):
    flags = ("--fix", "--max-variable-size", SMALL)
    ran = check(write(tmp_path, {"a.py": WIDE}), *flags)
    assert ran.code == 1 and "1 more can be applied with --unsafe-fixes" in ran.err
    assert (tmp_path / "a.py").read_text() == WIDE
    assert "checkpoints will not load" in check(tmp_path, *flags, "--unsafe-fixes").err


def test_without_tensorflow_a_fix_needs_no_verify(tmp_path):
    write(tmp_path, {"a.py": WRONG, "python": f'#!/bin/sh\nexec "{sys.executable}" -S "$@"\n'})
    (tmp_path / "python").chmod(0o755)
    ran = tflsp(tmp_path, "check", "--fix", "--python", "./python", "a.py")
    assert ran.code == 1 and "could not verify" in ran.err and "has no working TensorFlow" in ran.err
    assert (tmp_path / "a.py").read_text() == WRONG
    assert tflsp(tmp_path, "check", "--fix", "--no-verify", "--python", "./python", "a.py").code == 0
    assert (tmp_path / "a.py").read_text() == RIGHT


def test_a_refuted_fix_is_never_applied(tmp_path):
    # The helper's scale follows the shape that it is given, which no edit at the call can keep.
    helper = "def weight(shape):\n    return tf.Variable(tf.random.normal(shape, stddev=1.0 / shape[1]))\n"
    program = (
        TF1 + helper + "w = weight([100, 90])\nk = weight([3, 3, 3])\ny = tf.matmul(tf.ones([2, 100]), w)\n"
    )
    ran = check(
        write(tmp_path, {"a.py": program}),
        "--fix",
        "--unsafe-fixes",
        "--no-verify",
        "--max-variable-size",
        SMALL,
    )
    assert "refuted on TensorFlow" in ran.err and (tmp_path / "a.py").read_text() == program


@pytest.mark.parametrize("argv", [("--python", "no-such-python"), ("--stdin-filename", "a.py")])
def test_flags_that_cannot_work(tmp_path, argv):
    assert tflsp(tmp_path, "check", "--fix", *argv).code == 2


def test_files_are_written_together_or_not_at_all(tmp_path):
    write(tmp_path, {"a": "old", "b": "changed meanwhile"})
    files = [Rewritten(str(tmp_path / name), b"old", b"new") for name in "ab"]
    with pytest.raises(NotWritten, match="has changed since it was read"):
        write_together(files)

    write(tmp_path, {"b": "old"})
    outcomes = [os.replace, mock.Mock(side_effect=OSError(28, "No space left")), os.replace]
    with mock.patch("os.replace", lambda *paths: outcomes.pop(0)(*paths)), pytest.raises(NotWritten):
        write_together(files)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old", "b": "old"}


def test_json_lists_fixes_from_the_cache_without_a_run(tmp_path):
    write(tmp_path, {"a.py": WRONG})
    code = (
        "import sys\nfrom tflsp.cli.main import run\nrun(['check', '--format', 'json'])\n"
        "print(sorted({'tflsp.interpreter', 'tensorflow'} & set(sys.modules)), file=sys.stderr)"
    )
    first, second = (
        subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
        for _ in "12"
    )
    (diagnostic,) = json.loads(second.stdout)["diagnostics"]
    assert diagnostic["fixes"] == [{"title": "Write the flattened size, 72", "safe": True, "caveat": None}]
    assert first.stdout == second.stdout and first.stderr.endswith("['tflsp.interpreter']\n")
    assert second.stderr.endswith("[]\n")
