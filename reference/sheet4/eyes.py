"""The practical's images: the course's own files if `data/` holds them, and otherwise synthetic eyes."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

FILES = {
    "left": ("XtrainIMG.txt", "Ytrain.txt"),
    "right": ("XtrainIMG2.txt", "Ytrain2.txt"),
    "public": ("XtestIMG.txt", "Ytest.txt"),
}
REAL_SIDE = 24
HEIGHT, WIDTH = 10, 14


class Images(NamedTuple):
    """Each column of X is a row-major image. Its label is 1 if the eye is open."""

    X: np.ndarray
    y: np.ndarray


@dataclass(frozen=True)
class Eyes:
    about: str
    height: int
    width: int
    left: Images
    right: Images
    public: Images
    marking: Callable[[np.random.Generator], Images]


@functools.cache
def course_eyes():
    return load_eyes(Path(__file__).parent / "data")


def load_eyes(folder):
    names = [name for pair in FILES.values() for name in pair]
    missing = [name for name in names if not (folder / name).is_file()]
    if missing == names:
        return synthetic_eyes()
    if missing:
        raise ValueError(f"{folder} lacks {', '.join(missing)}. Supply all six eye files, or none of them")
    left, right, test = (read_images(folder / images, folder / labels) for images, labels in FILES.values())
    # Repeated images are dropped, so that none lands in both halves. Dealing by label balances the halves.
    distinct = np.sort(np.unique(test.X, axis=1, return_index=True)[1])
    order = distinct[np.argsort(test.y[distinct], kind="stable")]
    public, marking = (Images(test.X[:, half], test.y[half]) for half in (order[0::2], order[1::2]))
    if len(marking.y) == 0:
        raise ValueError(f"{folder / FILES['public'][0]} needs at least two different images")
    about = "Photographs of eyes from the course's data set."
    return Eyes(about, REAL_SIDE, REAL_SIDE, left, right, public, lambda rng: marking)


def read_images(image_file, label_file):
    X, y = read_numbers(image_file), read_numbers(label_file).ravel()
    if X.shape[1] != REAL_SIDE**2 or not ((X >= 0) & (X <= 1)).all():
        raise ValueError(f"each line of {image_file} must hold {REAL_SIDE**2} values between 0 and 1")
    if len(y) != len(X) or not np.isin(y, (0, 1)).all():
        raise ValueError(f"{label_file} must hold a label, 0 or 1, for each of the {len(X)} images")
    return Images(X.T, y.astype(int))


def read_numbers(path):
    try:
        return np.loadtxt(path, ndmin=2, encoding="utf-8-sig")
    except ValueError as error:
        raise ValueError(f"{path} must hold numbers separated by spaces: {error}") from None


def synthetic_eyes():
    # RandomState's stream is frozen, so the students' files are the same under every NumPy version.
    random = np.random.RandomState(4)
    left, right, public = draw_eyes(random, 300), draw_eyes(random, 300, side=-1), draw_eyes(random, 500)
    about = "SYNTHETIC eyes, drawn by a program. They are not photographs."
    return Eyes(about, HEIGHT, WIDTH, left, right, public, lambda rng: draw_eyes(rng, 1000))


def draw_eyes(rng, n, side=1):
    """Left eyes, or right eyes for `side=-1`. An eye sits off centre and slants, so the two sides differ."""
    y = rng.permutation(np.arange(n) % 2)
    down, across = np.meshgrid(np.linspace(-1, 1, HEIGHT), side * np.linspace(-1, 1, WIDTH), indexing="ij")
    u = across.reshape(-1, 1) - rng.normal(0.14, 0.08, n)
    v = down.reshape(-1, 1) - rng.normal(0.1, 0.08, n) - 0.2 * u

    def blob(u, v, half_width, half_height):
        return np.exp(-((u / half_width) ** 2) - (v / half_height) ** 2)

    opening = np.clip(rng.normal(0.15 + 0.7 * y, 0.19), 0, 1)
    skin = rng.normal(0.6, 0.04, n) + rng.normal(0, 0.04, n) * u
    white = 0.3 * opening * blob(u, v, 0.75, 0.3)
    iris = 0.8 * opening * blob(u - rng.normal(0, 0.08, n), v, 0.3, 0.35)
    lashes = 0.3 * blob(u, v - 0.2 + 0.55 * opening, 0.7, 0.18)
    brow = 0.25 * blob(u - 0.2, v + 0.9, 0.8, 0.2)
    X = skin + white - iris - lashes - brow + rng.normal(0, 0.08, u.shape)
    return Images(np.clip(X, 0, 1).round(2), y)


def student_files(eyes):
    """What students find in `data/`. The marking images are not among them."""
    files = {"about.txt": eyes.about + "\n", "shape.txt": f"{eyes.height} {eyes.width}\n"}
    for part, (image_file, label_file) in FILES.items():
        X, y = getattr(eyes, part)
        files[image_file], files[label_file] = as_lines(X.T), as_lines(y[:, None])
    return files


def as_lines(table):
    # Each distinct value is formatted once, which is several times faster than np.savetxt.
    values, places = np.unique(table, return_inverse=True)
    words = np.array([str(value) for value in values.tolist()], dtype=object)
    return "".join(" ".join(row) + "\n" for row in words[places.reshape(table.shape)].tolist())
