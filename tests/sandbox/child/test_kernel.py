"""Whatever is right after "Run all" in a real kernel is right here. Set NOTEBOOKS to try more of them."""

import os
import pickle
import random

import pytest
from jupyter_client.manager import start_new_kernel

from tests.sandbox.child.test_slicing import WAYS, reading
from tests.support import ANSWERS, cells, notebook, write_files

SEEDS = range(int(os.environ.get("NOTEBOOKS", 12)))
# These would leave their traces in the kernel, which serves all the notebooks.
LASTING = ("math", "os", "decimal", "xml")
MORE_WAYS = [
    ("import asyncio\nasync def {v}_one():\n    await asyncio.sleep(0)\n    return 1", "{v} = await {v}_one()", "{v}"),
    ("{v} = 0", "2 - 1\0{v} = _", "{v}"),
    ("{v} = 0", "%env {v}=1\0import os\n{v} = int(os.environ.pop('{v}'))", "{v}"),
    ("{v} = 1", "assert False\n{v} = 0", "{v}"),
    ("{v} = 1", "print([][0])\n{v} = 0", "{v}"),
    ("{v} = 1", "{v} = 0\nprint(", "{v}"),
    ("{v} = 1", "%%script false\n{v} = 0", "{v}"),
    ("{v} = 1", "%%timeit -n1 -r1\n{v} = 0", "{v}"),
    ("{v} = 0", "%%capture\n{v} = 1", "{v}"),
    ("{v} = 0", "try:\n    import not_installed\nexcept ImportError:\n    {v} = 1", "{v}"),
    (
        "%%writefile {v}_lib.py\nVALUE = 0\ndef get():\n    return VALUE",
        "import {v}_lib\n{v}_lib.VALUE = 1",
        "{v}_lib.get()",
    ),
    ("%%writefile {v}_run.py\n{v} = 1\ndef {v}_get():\n    return {v}", "%run {v}_run.py\0{v} = 0", "{v}_get()"),
]
NOISE = [
    "X = np.ones(3)",
    "1 / 0",
    "sum = 0",
    "len",
    "%matplotlib inline",
    "!echo",
    "def unused(:",
    "lam = 2",
    "np = np",
]
JUDGE = """
import pickle as _pickle, numpy as _np
_right = []
for _name, _inputs, _expected in _pickle.loads({cases!r}):
    try:
        _found = globals()[_name]
        _found = _found(*_inputs) if _inputs else _found
        _right += [_name] * bool(_found == _expected if not _inputs else _np.allclose(_np.hstack([*_found]), _np.hstack([*_expected])))
    except Exception:
        pass
"""
JUDGED = ["ridge_dual", "fit", "smooth_penalty"]


def generate(seed):
    """Answers that rest on state, each among drafts, old versions and noise."""
    rng, files = random.Random(seed), {}
    ways = [way for way in WAYS if not any(f"import {name}" in way[0] for name in LASTING)] + 2 * MORE_WAYS
    sources = cells()[:1]
    for n, name in enumerate(JUDGED):
        setup, change, read = (part.format(v=f"v{seed}_{n}") for part in rng.choice(ways))
        changes = change.split("\0") * (rng.random() < 0.85)
        answer = [reading(name, read)]
        wrong = f"{name} = 'lasso'" if name == "smooth_penalty" else f"def {name}(X, y, lam):\n    return y"
        match rng.randrange(9):
            case 0:
                answer = [wrong, *answer]
            case 1:
                answer += [f"{rng.choice(['assert False', 'raise SystemError', 'stop_here', 'x = 1 +'])}\n{wrong}"]
            case 2 | 3 if name != "fit":
                files[f"core{seed}_{n}.py"] = f"import numpy as np\n{ANSWERS[name]}"
                line = rng.choice(["%run {}.py", "%run -i {}", "from {} import *", f"from {{}} import {name}"])
                answer = [wrong, line.format(f"core{seed}_{n}")]
            case 4:
                answer += [wrong]
            case 5:
                answer = [f"%%time\n{answer[0]}"]
        sources += [setup, *(changes + answer if rng.random() < 0.6 else answer + changes), rng.choice(NOISE)]
    return sources, files


@pytest.fixture(scope="module")
def kernel():
    manager, client = start_new_kernel()
    yield client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def right_in(kernel, sources, folder, key):
    def run(code, **options):
        return kernel.execute_interactive(
            code, output_hook=lambda message: None, stop_on_error=False, timeout=60, **options
        )

    run(f"get_ipython().reset(new_session=True); __import__('os').chdir({str(folder)!r})")
    for source in sources:
        run(source)
    cases = [(name, [*(case := key.checks[name][0].cases[-1]).inputs.values()], case.expected) for name in JUDGED]
    reply = run(JUDGE.format(cases=pickle.dumps(cases)), user_expressions={"right": "' '.join(_right)"})
    return set(reply["content"]["user_expressions"]["right"]["data"]["text/plain"].strip("'").split())


def test_what_is_right_in_a_kernel_is_right_here(mark, marker, kernel, tmp_path):
    right = 0
    for seed in SEEDS:
        sources, files = generate(seed)
        there = right_in(kernel, sources, write_files(tmp_path / str(seed), files | {"empty": ""}), marker.key)
        marks = mark({"toy.ipynb": notebook(*sources), **files}).marks
        assert there <= {name for name in marks if marks[name].status == "passed"}, (seed, sources, files)
        right += len(there)
    assert 0.4 < right / len(JUDGED) / len(SEEDS) < 0.9
