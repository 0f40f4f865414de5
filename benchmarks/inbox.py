"""`python -m benchmarks.inbox` prints how intake's time and memory grow with a mailbox."""

import resource
import tempfile
import time
from pathlib import Path

from grader.inbox.intake import Rules, read_inbox
from grader.sheet.loading import load_reference
from tests.post import eml, mbox, work
from tests.support import TOY_COURSE

SHEET = load_reference(TOY_COURSE / "reference" / "toy").sheet

for mails in (750, 1500, 3000):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "toy.mbox")
        with path.open("wb") as box:
            for n in range(mails):
                files = {"toy.ipynb": work(n), "proofs.pdf": n.to_bytes(2) * 50_000}
                box.write(mbox(eml(f"s{n // 3}@example.edu", files, -1 - n % 3)))
        start = time.process_time()
        students = len(read_inbox(path, Rules(SHEET), Path(folder)).submissions)
        seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        size = path.stat().st_size / 2**20
        print(f"{mails} mails, {size:.0f} MB, {students} students: {seconds:.1f} s of CPU, {peak:.0f} MB at most")
