"""`python -m benchmarks.marking_page` prints how long the marking page takes over a key, with 300 students."""

import json
import os
import re
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support import GRADE, ROOT

STUDENTS = 300
# From the key's event until the frame after the page has done all that the key asks for.
TIME_KEY = """key => new Promise(done => {
  const start = performance.now();
  document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
  const wait = () => "busy" in document.body.dataset
    ? setTimeout(wait) : requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
  wait();
})"""

with tempfile.TemporaryDirectory() as folder:
    os.environ["XDG_DATA_HOME"] = folder  # For the backups.
    shutil.copytree(ROOT / "reference", Path(folder, "reference"))
    (inbox := Path(folder, "sheet2")).mkdir()
    original = (ROOT / "submissions/example/sheet2/ada.ipynb").read_text(encoding="utf-8")
    for n in range(STUDENTS):
        # No two answers share a formula, so none is typeset from a cache.
        notebook = json.loads(original)
        for cell in notebook["cells"]:
            cell["source"] = re.sub(r"(\$[^$]+)\$", rf"\1 + {n}$", "".join(cell["source"]))
        (inbox / f"student{n}.ipynb").write_text(json.dumps(notebook))
    parts = re.findall(r"Answer \((\w+)\)", original)
    rows = [f"student{n},{part},1,Comment {n % 9}" for n in range(STUDENTS) for part in parts[1:]]
    (table := Path(folder, "marks.csv")).write_text("\n".join(["student,part,score,comment", *rows]))
    subprocess.run([*GRADE, "mark", inbox, "--from-csv", table], check=True, capture_output=True)
    with subprocess.Popen([*GRADE, "mark", inbox, "--no-browser"], stdout=subprocess.PIPE, text=True) as server:
        try:
            with sync_playwright() as playwright:
                page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
                page.goto(f"{server.stdout.readline().split()[-1]}part/{parts[0]}")
                times = {"1": [], "j": [], "u": []}
                for key in "1j1u" * 50:
                    times[key].append(page.evaluate(TIME_KEY, key))
        finally:
            server.terminate()
    print(f"{STUDENTS} students, {len(rows):,} marks already given")
    for key, found in times.items():
        print(f"key {key}: median {statistics.median(found):.0f} ms, slowest of {len(found)} {max(found):.0f} ms")
