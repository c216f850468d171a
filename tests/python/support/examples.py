"""Runs one code block of the manual in the current folder, and gives what it printed."""

import ast
import contextlib
import io
import os
import re
import subprocess
from pathlib import Path

import pytest
from support.manual import ROOT

PATIENCE_SECONDS = 120


def run_python(block, names):
    """A top-level expression may end in `# => its repr`, or in `# raises SomeError`."""
    source = "\n" * block.line + block.code  # So that a traceback shows the page's lines.
    lines = source.split("\n")
    checked = 0
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        for statement in ast.parse(source).body:
            where = f"{block.page.name}:{statement.end_lineno}"
            rest = lines[statement.end_lineno - 1].encode()[statement.end_col_offset :].decode()
            code = compile(ast.Module([statement], []), block.page, "exec")
            if not isinstance(statement, ast.Expr):
                exec(code, names)
            elif shown := re.match(r" *# => (.*)", rest):
                value = eval(compile(ast.Expression(statement.value), block.page, "eval"), names)
                assert repr(value) == shown[1], f"{where} gives {value!r}"
                checked += 1
            elif shown := re.match(r" *# raises (\w+)", rest):
                with pytest.raises(Exception) as raised:
                    exec(code, names)
                assert raised.type.__name__ == shown[1], f"{where} raises {raised.value!r}"
                checked += 1
            else:
                exec(code, names)
    claims = len(re.findall(r"# (?:=>|raises) ", block.code))
    assert checked == claims, f"{block}: only the result of a top-level expression can be checked"
    return printed.getvalue()


def run_shell(block):
    """A line that ends in `# exits with N` must do that, and every other must succeed."""
    script = re.sub(r"(?m)^(.*?) +# exits with (\d+)$", r"s=0; \1 || s=$?; ((s == \2))", block.code)
    return _output_of(block, ["bash", "-e", "-u", "-o", "pipefail", "-c", script])


def run_c(block, earlier):
    """A block that starts with `#include` is a whole program, or the top of the later ones."""
    if "int main(" in block.code:
        program = _numbered(block)
    elif block.code.startswith("#include"):
        return ""
    else:
        top = "".join(_numbered(each) for each in earlier if each.code.startswith("#include"))
        program = f"{top}int main(void) {{\n{_numbered(block)}}}\n"

    if "BATTEN_C_TESTS" not in os.environ:
        pytest.skip("set BATTEN_C_TESTS to the folder of the built C tests")
    build = Path(os.environ["BATTEN_C_TESTS"]).parents[1]
    cache = dict(re.findall(r"(?m)^(\w+):\w+=(.*)", (build / "CMakeCache.txt").read_text()))
    flags = ["-std=c11", "-Wall", "-Werror", f"-I{ROOT / 'include'}", f"-L{build}"]
    if sanitizers := cache["BATTEN_SANITIZE"]:
        flags += [f"-fsanitize={sanitizers}", "-fno-sanitize-recover=all"]
    Path("program.c").write_text(program)
    link = ["-lbatten", f"-Wl,-rpath,{build}", "-o", "program"]
    _output_of(block, [cache["CMAKE_C_COMPILER"], *flags, "program.c", *link])
    return _output_of(block, ["./program"])


def _numbered(block):
    return f'#line {block.line + 1} "{block.page}"\n{block.code}'


def _output_of(block, command):
    done = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=PATIENCE_SECONDS,
    )
    assert done.returncode == 0, f"{block} exits with {done.returncode}:\n{done.stdout}"
    return done.stdout
