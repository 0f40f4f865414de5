"""The marking page, in a real browser."""

import base64
import csv
import io
import json
import re
import shutil
from http.client import HTTPConnection
from urllib.parse import urljoin, urlsplit

from PIL import Image

from grader.digest import digest
from tests.classroom import MAILS, WRONG_FIT, graded_class, opened, run
from tests.post import eml, work
from tests.support import ANSWERS, ROOT, cells, notebook, students, text_cell, write_files


def settle(page):
    page.wait_for_function("() => !('busy' in document.body.dataset)")


def press(page, keys):
    """Types without waiting in between, as a fast TA does. A line break stands for Escape."""
    for n, piece in enumerate(keys.split("\n")):
        if n:
            page.keyboard.press("Escape")
        page.keyboard.type(piece)
    settle(page)


def click(scope, text):
    scope.get_by_text(text, exact=True).first.click()
    page = getattr(scope, "page", scope)
    settle(page)
    assert page.locator("#alert").text_content() == ""


def code(id, term="current", sheet="toy"):
    return digest(term, sheet, id)[:10]


def answer(server, id):
    return f"{server.address}part/dual_proof/{code(id)}"


def test_the_example_class_is_marked_by_keyboard_and_no_mark_is_lost(tmp_path, serve, tab):
    shutil.copytree(ROOT / "reference", tmp_path / "reference")
    inbox = shutil.copytree(ROOT / "submissions/example", tmp_path / "submissions/example") / "sheet2"
    out, server = tmp_path / "reports/sheet2", serve(inbox)
    rubrics = {name: model.rubric for name, model in opened(inbox, "sheet2").run.model_answers.items()}
    ids = {code(id, "example", "sheet2"): id for id in students(out)}
    page, wanted = tab(server.address), {}
    press(page, "u")
    while "/part/" in page.url:
        *_, part, student = page.url.split("/")
        assert f"{ids[student].title()} Example" not in page.content()
        first = next(iter(rubrics[part].values()))
        if len(wanted) % 8 == 0:
            keys, mark = f"1cSee {part} again.\n", (first, f"See {part} again.")
        else:
            choices = [
                ("f", (sum(rubrics[part].values()), "")),
                ("0q", (0, f"See {part} again.")),
                ("s0,5\n", (0.5, "")),
            ]
            keys, mark = choices[len(wanted) % 3]
        wanted[ids[student], part] = mark
        press(page, f"{keys}u")
        if len(wanted) == 30:
            server.process.kill()
            server = serve(inbox)
            page = tab(server.address)
            press(page, "u")
    server.stop()
    assert len(wanted) == 8 * len(rubrics)

    shutil.rmtree(tmp_path / "reports")
    run("batch", inbox.rename(inbox.with_name("moved")), "--sheet", "sheet2", "--out", out)
    entries = students(out)
    with (out / "grades.csv").open(encoding="utf-8") as file:
        rows = {row["id"]: row for row in csv.DictReader(file)}
    for (id, part), (score, comment) in wanted.items():
        assert (float(rows[id][part]), entries[id]["written"][part]["comment"]) == (score, comment)
    for id in ("ada", "bruno"):
        report = tab((out / entries[id]["report"]).as_uri())
        for part in rubrics:
            score, comment = wanted[id, part]
            assert report.locator(f"#{part} .number").text_content().startswith(f"{score:g} /")
            assert comment in report.locator(f"#{part}").text_content()
        written = sum(wanted[id, part][0] for part in rubrics)
        assert (float(rows[id]["score"]), rows[id]["provisional"]) == (entries[id]["auto_score"] + written, "false")


def test_two_tabs_do_not_overwrite_each_other_and_a_changed_answer_is_flagged(course, serve, tab):
    inbox = graded_class(course)
    server = serve(inbox)
    one, other = tab(answer(server, "ada")), tab(answer(server, "ada"))
    press(one, "1")
    press(other, "cMy words\n2j")
    press(other, "2j")
    assert re.search("changed elsewhere.*\nYou had written: My", other.locator("#alert").text_content())
    assert (other.url, other.locator("#score").text_content()) == (one.url, "2")
    other.locator("#alert").click()
    press(other, "j")
    assert other.url != one.url

    other.goto(answer(server, "ben"))
    press(other, "12")
    click(other, "Change the rubric for everyone")
    other.locator("[name=points]").first.fill("1,5")
    click(other, "Save the rubric")
    write_files(inbox, {"again.eml": eml("ada@example.edu", {"toy.ipynb": work(proof="A new proof.")}, -1)})
    run("batch", inbox)
    entries = students(course / "reports/toy")
    assert [entries[id]["written"]["dual_proof"]["score"] for id in ("ada", "ben")] == [1.5, 2.5]
    assert [entries[id]["provisional"] for id in ("ada", "ben")] == [True, False]
    one.goto(answer(server, "ada"))
    assert one.locator("#answer").text_content().strip() == "A new proof."
    press(one, "m")
    server.stop()
    ada = students(course / "reports/toy")["ada"]
    assert (ada["score"], ada["provisional"]) == (8.5, False)
    assert "Sets the gradient to zero" in (course / "reports/toy" / ada["report"]).read_text(encoding="utf-8")


def test_everything_that_waits_for_a_person_is_settled_on_the_page(course, serve, tab):
    misspelt = work(fit=WRONG_FIT, error_rate=ANSWERS["error_rate"].replace("error_rate", "error_Rate"))
    more = {
        "kim.eml": eml("Kim Lee <lee@home.example.edu>", {"toy.ipynb": misspelt}),
        "cy.eml": eml("cy@example.edu", {"toy.ipynb": "{ cut off"}),
        "dee.eml": eml("dee@example.edu", {"toy.ipynb": work("all")}, -9),
        "dee2.eml": eml("dee@example.edu", {"toy.ipynb": work(fit=None)}, -2),
        "eve.pdf": "%PDF",
        "scan.pdf": "%PDF",
        "roster.csv": MAILS["roster.csv"] + "cy,,cy@example.edu\ndee,,dee@example.edu\neve,,",
    }
    inbox = graded_class(course, MAILS | more)
    server = serve(inbox)
    page = tab(f"{server.address}inbox")
    links = [server.address]
    for link in links:
        response = page.request.get(link)
        assert response.status == 200, link
        found = re.findall(r'href="(/[^"]+)"', response.body().decode(errors="replace"))
        links += sorted({urljoin(link, path) for path in found} - set(links))
    assert {link.split("/")[4] for link in links} >= {"report", "work", "delivery", "file", "student", "exercise"}
    for whose in [code("kim1"), "ignore"]:
        page.locator("select").first.select_option(whose)
        click(page, "Save")
    page.goto(f"{server.address}student/{code('ben')}")
    page.locator("[name=until]").fill("2027-01-16T12:00")
    click(page, "Grant")
    page.goto(f"{server.address}student/{code('dee')}")
    click(page.locator(".card").last, "Count this one")
    click(page, "Grade again")

    page.goto(f"{server.address}exercise/fit")
    group = page.locator(".card", has_text="2 students")
    group.locator("[name=score]").fill("1.5")
    group.locator("[name=reason]").fill("The statement was unclear.")
    click(group.locator("form"), "Override")
    page.goto(f"{server.address}exercise/error_rate")
    click(page, "Accept the name")
    page.goto(f"{server.address}exercise/smooth_penalty")
    click(page, "Drop it for everyone")
    page.get_by_placeholder("which students will read").fill("Both are right.")
    click(page, "Drop")
    page.goto(f"{server.address}inbox")
    click(page, "It is fine")
    page.locator("[name=score]").first.fill("3")
    page.locator("[name=reason]").first.fill("Read by eye.")
    click(page, "Give points for code")
    click(page, "Settle the ticked")
    page.goto(f"{server.address}not-found")
    press(page, "z")
    assert page.locator("[type=checkbox]").count() == 2
    for row in page.locator("tr").all():
        click(row, "All or none")
    press(page, "z")
    press(page, "oufufu")
    server.stop()

    entries = students(course / "reports/toy")
    totals = {id: entry["score"] for id, entry in entries.items()}
    assert totals == {"ada": 9, "ben": 8.5, "cy": 3, "dee": 4, "eve": 0, "kim1": 5.5, "kim2": 0}
    assert {(entry["max_score"], entry["provisional"], entry["late"]) for entry in entries.values()} == {
        (9, False, False)
    }
    report = (course / "reports/toy" / entries["ben"]["report"]).read_text(encoding="utf-8")
    assert ("The statement was unclear." in report, "Both are right." in report) == (True, True)
    run("export", "xlsx", inbox)


def test_the_page_is_safe_from_other_sites_and_from_students_content(course, serve, tab):
    picture = io.BytesIO()
    Image.new("RGB", (7, 5)).save(picture, "png")
    script = (
        "<script>window.hacked = 1</script><img src=x onerror='window.hacked = 1'><a data-key=j data-post=names>x</a>"
    )
    pasted = {"image.png": {"image/png": base64.b64encode(picture.getvalue()).decode()}}
    proof = [
        text_cell(f"**Answer (dual_proof):** {script}"),
        text_cell("![](attachment:image.png)", attachments=pasted),
    ]
    files = {"ada/toy.ipynb": notebook(*cells(), *proof), "ada/page.html": script, "ada/photo.png": picture.getvalue()}
    inbox = graded_class(course, files)
    server = serve(inbox)
    page = tab(answer(server, "ada"))
    page.wait_for_function("() => [...document.images].filter(image => image.naturalWidth == 7).length == 2")
    assert (page.evaluate("window.hacked"), page.locator("#answer [data-key]").count()) == (None, 0)

    address = urlsplit(server.address)

    def ask(method, path, body=None, **headers):
        connection = HTTPConnection(address.hostname, address.port)
        connection.request(method, path, body, headers)
        with connection.getresponse() as response:
            return response.status, response.getheader("Content-Type")

    download = page.get_by_text("file 3.html").get_attribute("href")
    assert ask("GET", download) == (200, "application/octet-stream")
    body = json.dumps(
        {"kind": "WrittenMark", "targets": [[code("ada"), "dual_proof", 0, ""]], "fields": {"score": ["3"]}}
    )
    as_json = {"Content-Type": "application/json"}
    refused = [
        ask("GET", "/"),
        ask("GET", download.replace(address.path, "/guess/")),
        ask("GET", address.path, Host="other.example.edu"),
        ask("POST", "/guess/decide", body, **as_json),
        ask("POST", f"{address.path}decide", body, Origin="https://other.example.edu", **as_json),
        ask("POST", f"{address.path}decide", body),
        ask("POST", f"{address.path}decide", body.replace('"3"', '"4"'), **as_json),
    ]
    assert [status for status, _ in refused] == [403, 403, 400, 403, 403, 403, 400]
    assert (address.hostname, opened(inbox).decisions.current) == ("127.0.0.1", {})
    assert ask("POST", f"{address.path}decide", body, **as_json)[0] == 200


def test_a_ta_switches_to_another_reading_until_the_files_change(course, serve, tab):
    files = {"ada/toy.ipynb": work(fit=WRONG_FIT), "ada/old/toy.ipynb": work()}
    inbox, out = graded_class(course, files), course / "reports" / "toy"
    server = serve(inbox)
    page = tab(f"{server.address}inbox")
    kept, rival = page.locator(".readings > div").all()
    assert "counts for now" in kept.inner_text()
    assert "old/toy.ipynb\nearns 2" in rival.inner_text()
    click(rival, "Count this reading")
    click(page, "Grade again")
    assert (students(out)["ada"]["auto_score"], students(out)["ada"]["flags"]) == (7, [])
    assert "old/toy.ipynb, cell 5" in (out / "students" / "ada.html").read_text(encoding="utf-8")
    page.goto(f"{server.address}student/{code('ada')}")
    assert "old/toy.ipynb\nearns 2, and is chosen" in page.locator(".readings").inner_text()
    server.stop()
    run("batch", write_files(inbox, {"ada/toy.ipynb": work("sent again", fit=WRONG_FIT)}))
    assert (students(out)["ada"]["auto_score"], len(students(out)["ada"]["flags"])) == (5, 1)


def test_near_misses_are_listed_and_overridden_together(course, serve, tab):
    files = {f"s{n}.ipynb": work(error_rate=f"{ANSWERS['error_rate']} * {1 + 10**-n}") for n in (1, 4, 5)}
    server, out = serve(graded_class(course, files)), course / "reports" / "toy"
    listed = tab((out / "index.html").as_uri()).locator("li", has_text="Near misses")
    assert listed.locator("a").all_inner_texts() == ["s4", "s5"]
    card = tab(f"{server.address}exercise/error_rate").locator(".card", has_text="Near misses")
    card.get_by_label("Points").fill("1")
    card.get_by_label("Reason").fill("Close enough.")
    click(card.locator("p"), "Override")
    server.stop()
    assert {id: entry["auto_score"] for id, entry in students(out).items()} == {"s1": 6, "s4": 7, "s5": 7}
