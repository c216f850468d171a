"""The public headers stand alone, keep to their prefix, and are pinned whole."""

import re
import shutil
import subprocess

import pytest
from conftest import ROOT

HEADERS = sorted((ROOT / "include" / "batten").glob("*.h"))
OURS = [header for header in HEADERS if header.name != "arrow_c.h"]  # Arrow names those.


def code_of(headers):
    return re.sub(r"/\*.*?\*/", "", "".join(path.read_text() for path in headers), flags=re.S)


@pytest.mark.parametrize(
    ("compiler", "language", "standard"),
    [("cc", "c", "c11"), ("c++", "c++", "c++11"), ("c++", "c++", "c++20")],
)
def test_each_header_compiles_alone(tmp_path, compiler, language, standard):
    program = shutil.which(compiler) or pytest.skip(f"{compiler} is not installed")
    for header in HEADERS:
        (tmp_path / header.stem).write_text(f"#include <batten/{header.name}>\n" * 2)
    warnings = ["-Wall", "-Wextra", "-Wshadow", "-Wundef", "-pedantic", "-Werror"]
    flags = ["-fsyntax-only", f"-std={standard}", f"-I{ROOT / 'include'}", *warnings]
    subprocess.run([program, *flags, "-x", language, *tmp_path.iterdir()], check=True)


def test_one_header_includes_them_all():
    included = re.findall(
        r'#include "batten/(\S+)"', (ROOT / "include/batten/batten.h").read_text()
    )
    assert {*included, "batten.h"} >= {header.name for header in OURS}


def test_every_name_has_the_prefix():
    code = code_of(OURS)
    names = re.findall(r"#define (\w+)", code)
    names += re.findall(r"\b(?:struct|enum|union) (?!Arrow)(\w+)", code)
    names += re.findall(r"^(?:\}|typedef \w+ \w+) (\w+);", code, re.M)
    names += re.findall(r"^typedef [^(\n]*\(\*(\w+)", code, re.M)
    for values in re.findall(r"\benum[^{;]*\{(.*?)\}", code, re.S):
        names += re.findall(r"[A-Za-z_]\w*", values)
    assert {"BATTEN_API", "batten_error", "batten_json_output", "BATTEN_OK"} <= set(names)
    assert [name for name in names if not name.startswith(("batten_", "BATTEN_"))] == []


def test_every_function_value_and_member_is_pinned():
    code = code_of(OURS)
    declared = set(re.findall(r"\b(batten_\w+)\(", code))
    declared |= set(re.findall(r"^typedef [^(\n]*\(\*(\w+)", code, re.M))
    declared |= set(re.findall(r"\bBATTEN_\w+\b(?<!_H)", code)) - {"BATTEN_API", "BATTEN_VERSION"}
    for record, members in re.findall(r"struct (\w+) \{(.*?)\}", code, re.S):
        members = re.sub(r"\(\*(\w+)\)\(.*?\)|\[\w+\]", r"\1", members, flags=re.S)
        declared |= {f"{record}.{name}" for name in re.findall(r"(\w+)[,;]", members)}

    pins = (ROOT / "tests" / "c" / "pinned_interface.c").read_text()
    pinned = set(re.findall(r"^PIN_(?:FUNCTION|VALUE|TYPE)\(\s*(\w+)", pins, re.M))
    pinned |= set(map(".".join, re.findall(r"^PIN_MEMBER\((\w+), \d+, (\w+)", pins, re.M)))
    assert declared == pinned, "adding is fine: pin what is new in tests/c/pinned_interface.c"
