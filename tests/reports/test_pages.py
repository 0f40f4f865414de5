"""The reports and the class page, in a real browser."""

import base64
import shutil

import pytest

from grader.sandbox.host.canary import tiers
from tests.support import ANSWERS, TOY_COURSE, cells, code_cell, grade, module, notebook, text_cell, write_files

pytestmark = pytest.mark.skipif(not tiers(), reason="this system offers no confinement")

# Port 9 on loopback: were a request made, nothing would answer it.
BAIT = "<script>document.title='owned'</script><img src='http://127.0.0.1:9/a' onerror=\"document.title='owned'\">"
PIXEL = base64.b64encode(bytes.fromhex("47494638396101000100800000000000ffffff2c00000000010001000002014c003b")).decode()
HOSTILE = notebook(
    text_cell(f"Name: {BAIT[:45]}"),
    text_cell(f"# Title\n{BAIT} ![a](http://127.0.0.1:9/b) [link](javascript:alert(1)) $\\text{{{BAIT}}}$"),
    text_cell("<style>body{display:none}</style><iframe src='http://127.0.0.1:9/c'></iframe></div></details><base href=x>"),
    text_cell("<svg onload=alert(1)></svg><meta http-equiv=refresh content='0;url=http://127.0.0.1:9/d'> $\\href{javascript:1}{x}$"),
    text_cell("Pasted: ![photo](attachment:p.gif) and $x^2$", attachments={"p.gif": {"image/gif": PIXEL}}),
    code_cell(f"# {BAIT}", outputs=[{"data": {"text/html": BAIT}}, {"text": BAIT}, {"data": {"image/png": f'"{BAIT}'}}]),
    f"def ridge_dual(X, y, lam):\n    print({BAIT!r})\n    raise ValueError({BAIT!r})",
    f"def fit(X, y, lam):\n    return {BAIT!r}",
    f"smooth_penalty = {BAIT!r}",
    f"{BAIT}",
)  # fmt: skip
SAME_WAY = ANSWERS["error_rate"].replace("len(y)", "len(y) + np.sin(len(y))")
STORED = [{"text": "x" * 10**6}] * 10 + [{"data": {"image/png": "A" * 10**5}}] * 100


@pytest.fixture(scope="module")
def out(tmp_path_factory, toy_key):
    course = shutil.copytree(TOY_COURSE, tmp_path_factory.mktemp("pages") / "course")
    table = {c.inputs["y"][0].item(): c.expected.tolist() for c in toy_key.checks["ridge_dual"][0].cases if c.public}
    files = {f"s{n}.py": module(f"# {n}", *cells(error_rate=SAME_WAY)) for n in range(10, 14)}
    files |= {"twin.py": files["s10.py"], "hostile.ipynb": HOSTILE, "empty.ipynb": ""}
    files |= {"heavy.ipynb": notebook(*cells(), code_cell("1", outputs=STORED))}
    files |= {
        "sign.py": module(*cells(ridge_dual=ANSWERS["ridge_dual"].replace("return ", "return -"), error_rate=None))
    }
    files |= {"table.py": f"def ridge_dual(X, y, lam):\n    return {table}.get(y[0], 0)"}
    assert grade("batch", write_files(course / "toy", files)).returncode == 0
    return course / "reports" / "toy"


@pytest.fixture
def visit(browser, out):
    """Opens a page, and fails if it asks for anything but itself, or logs a blocked attempt to."""
    context, events = browser.new_context(), []

    def visit(name, width=1000):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("request", lambda request: request.url.startswith(("file:", "data:")) or events.append(request.url))
        page.on("console", lambda message: "ERR_INVALID_URL" in message.text or events.append(message.text))
        page.on("pageerror", events.append)
        page.goto((out / name).as_uri())
        return page

    yield visit
    context.close()
    assert events == []


@pytest.mark.parametrize("name", ["students/hostile.html", "index.html"])
def test_students_markup_stays_inert(visit, name):
    page = visit(name)
    assert page.title() != "owned"
    assert "<script>document.title" in page.inner_text("body")
    assert page.locator("script").count() == (name == "index.html")
    assert page.locator("body :is(iframe, style, base, meta, [onerror], [onload], [href^=javascript])").count() == 0


def test_a_notebook_is_rendered_with_its_mathematics_and_pasted_images(visit):
    page = visit("students/hostile.html")
    assert page.locator(".cell h3").inner_text() == "Title"
    assert page.locator(".cell math msup").count() == 1
    assert page.locator("img[alt=photo]").evaluate("image => image.naturalWidth") == 1


def test_a_failure_is_shown_with_its_case_and_lines_that_repeat_it(visit, toy_key):
    page = visit("students/sign.html", width=360)
    assert "The sign is wrong" in page.locator("ol li").first.inner_text()
    assert page.locator("#ridge_dual mark").count() == 2
    assert "passes when it is run with a correct ridge_dual" in page.locator("#fit").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    *setup, call = page.locator("#ridge_dual pre.plain").inner_text().split("\n")
    namespace = {}
    exec(module(*cells(), *setup), namespace)
    assert eval(call, namespace) == pytest.approx(toy_key.checks["ridge_dual"][0].cases[0].expected)


def test_reports_are_small_and_hold_nothing_private(out):
    for path in (out / "students").iterdir():
        text = path.read_text(encoding="utf-8")
        assert len(text.encode()) < 200_000
        assert not any(secret in text for secret in [str(out.parents[1]), "gradient vanishes", "linalg.solve"])


def test_the_class_page_says_what_needs_a_person(visit):
    concerns = visit("index.html").locator("h2 + ul").first.inner_text()
    assert "Nearly everyone who tried error_rate (5 students)" in concerns
    assert "table may have memorised outputs" in concerns
    assert "identical files: s10, twin." in concerns
    assert "empty has no mark (unreadable)" in concerns


def test_the_table_sorts_and_filters_and_links_to_the_reports(visit):
    page = visit("index.html")

    def ids():
        return page.locator("#students tbody tr:visible td:first-child").all_inner_texts()

    page.get_by_role("button", name="Total").dblclick()
    assert (ids()[0], ids()[-1]) == ("heavy", "empty")
    page.fill("#filter", "ridge_dual")
    assert set(ids()) == {"sign", "table", "hostile"}
    page.locator("#students").get_by_role("link", name="sign").click()
    assert page.inner_text("h1") == "sign"
