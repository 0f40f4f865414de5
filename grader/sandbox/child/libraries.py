"""The libraries that the server may preload for a submission."""

import re
from collections.abc import Iterable

MAGICS = "IPython.core.inputtransformer2"
PYPLOT = "matplotlib.pyplot"
_MODULES = {
    "IPython": "display",
    "joblib": "",
    "matplotlib": "pyplot",
    "pandas": "",
    "PIL": "Image",
    "scipy": "integrate interpolate io linalg ndimage optimize signal sparse spatial special stats",
    "seaborn": "",
    "sklearn": "ensemble linear_model metrics model_selection neighbors preprocessing svm",
    "sympy": "",
    "tqdm": "",
}
# The server is not confined, so it imports from this list only, and never a name that a student chose.
LIBRARIES = (*_MODULES, *(f"{package}.{name}" for package, names in _MODULES.items() for name in names.split()))


def libraries_for(sources: Iterable[str]) -> tuple[str, ...]:
    """The libraries whose names appear in this code."""
    text = "\n".join(sources)
    text += f" {PYPLOT}" * ("pylab" in text)
    found = [name for name in LIBRARIES if all(part in text for part in name.split("."))]
    return tuple(name for name in found if all(re.search(rf"\b{part}\b", text) for part in name.split(".")))
