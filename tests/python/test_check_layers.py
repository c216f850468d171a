"""scripts/check_layers.py finds each kind of fault, in small trees that have just that one."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts" / "check_layers.py"
SOUND = {
    "src/base/error.h": "int bt_fail(int code,\n            const char *text);\n",
    "src/base/error.c": '#include "base/error.h"\n',
    "src/base/inline.h": "#define F(x) \\\ng(x);\nstatic inline int f(void) {\n    g(1);\n}\n",
    "src/ipc/spec.h": "typedef int (*visit)(void);\n",
    "src/dataset/dataset.h": "",
    "src/dataset/open/open.h": '#include "dataset/dataset.h"\n',
    "src/dataset/read/read.h": '#include "dataset/open/open.h"\n',
    "python/batten/__init__.py": "from . import _table\n",
    "python/batten/_table.py": "from ._errors import Error\n",
    "python/batten/_errors.py": "import os\n",
    "python/batten/_interop/pandas.py": "import pandas\nfrom .._table import Table\n",
}
FAULTS = [
    ({"src/base/up.c": '#include "ipc/spec.h"'}, "src/base/up.c may not include src/ipc/spec.h"),
    ({"src/base/up.c": '#include "../ipc/spec.h"'}, "may not include src/ipc/spec.h"),
    ({"src/parquet/a.c": '#include "ipc/spec.h"'}, "may not include src/ipc/spec.h"),
    ({"cli/main.c": '#include "base/error.h"'}, "cli/main.c may not include"),
    ({"src/dataset/open/a.c": '#include "dataset/read/read.h"'}, "open/a.c may not include"),
    (
        {"src/dataset/a.c": '#include "dataset/open/open.h"'},
        "cycle: src/dataset/ -> src/dataset/open/ -> src/dataset/",
    ),
    (
        {"src/base/inline.c": '#include "error.h"', "src/base/error.c": '#include "inline.h"'},
        "cycle: src/base/error -> src/base/inline -> src/base/error",
    ),
    ({"src/base/all.h": "char *bt_name(int a,\n    int b);"}, "all.h declares functions"),
    ({"src/misc/a.c": ""}, "src/misc/ is not among the layers"),
    (
        {"python/batten/_errors.py": "def f():\n    from ._table import Table"},
        "cycle: batten._",
    ),
    ({"python/batten/_errors.py": "from . import Table"}, "cycle: batten -> "),
    ({"python/batten/_table.py": "from ._interop import pandas"}, "_table may not import"),
]


def check(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    done = subprocess.run([sys.executable, SCRIPT, root], capture_output=True, text=True)
    return done.returncode, done.stderr.splitlines()


def test_a_layered_tree_passes(tmp_path):
    assert check(tmp_path, SOUND) == (0, [])


@pytest.mark.parametrize(("files", "words"), FAULTS)
def test_a_fault_is_named(tmp_path, files, words):
    status, (fault,) = check(tmp_path, SOUND | files)
    assert status == 1 and words in fault


def test_the_architecture_page_matches_the_tree():
    root = SCRIPT.parents[1]
    page = (root / "docs/architecture.md").read_text()
    listed = re.findall(r"(?m)^\| `(\w+)/` \|", page)
    assert listed == runpy.run_path(SCRIPT)["LAYERS"]
    guide = page[page.index("## One append") : page.index("## Conventions")]
    paths = re.findall(r"`(\w+/[\w/.]*)`", guide)
    assert len(paths) > 50
    assert [p for p in paths if not (root / p).exists() and not (root / "src" / p).exists()] == []
