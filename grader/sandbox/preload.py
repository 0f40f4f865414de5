"""Which libraries the warm server imports on a submission's behalf."""

import re

from grader.worker.statements import IPYTHON_SYNTAX

# The server is not confined, so it imports from this list only, and never a name that a student chose.
_LIBRARIES = {
    "IPython": ["", "display"],
    "joblib": [""],
    "matplotlib": ["", "pyplot"],
    "pandas": [""],
    "PIL": ["Image"],
    "scipy": "integrate interpolate io linalg ndimage optimize signal sparse spatial special stats".split(),
    "seaborn": [""],
    "sklearn": ["", *"ensemble linear_model metrics model_selection neighbors preprocessing svm".split()],
    "sympy": [""],
    "tqdm": [""],
}


def libraries_for(sources: list[str]) -> tuple[str, ...]:
    words = {word for source in sources for word in re.findall(r"[A-Za-z_]+", source)}
    if "pylab" in words:
        words |= {"matplotlib", "pyplot"}
    found = [
        f"{package}.{module}".rstrip(".")
        for package, modules in _LIBRARIES.items()
        if package in words
        for module in modules
        if not module or module in words
    ]
    return (*found, "IPython.core.inputtransformer2") if any(map(IPYTHON_SYNTAX.search, sources)) else (*found,)
