"""The README's commands, the option reference, and the links between the pages."""

import os
import re
import shlex
import subprocess

import pytest
from harness.debezium import Connector
from harness.events import after
from harness.history import TOUCH, rows
from harness.program import DETOAST, ROOT, SAMPLES, Process, detoast, wait_until

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
REFERENCE = ROOT / "docs/options.md"


@pytest.fixture(scope="module")
def helps():
    names = re.findall(r"^  ([a-z]+(?: [a-z]+)?) +[A-Z]", detoast("--help").text, re.MULTILINE)
    assert len(names) == 19
    return {name: detoast(*name.split(), "--help").text for name in names}


def test_the_option_reference_is_the_help(helps):
    """With UPDATE_DOCS=1 it writes the page."""
    head = REFERENCE.read_text().partition("\n## ")[0]
    page = head + "".join(f"\n## `{name}`\n\n```\n{text}```\n" for name, text in helps.items())
    if os.environ.get("UPDATE_DOCS"):
        REFERENCE.write_text(page)
    assert REFERENCE.read_text() == page


def test_each_help_has_an_example_and_the_manual_uses_only_real_options(helps):
    assert all(f"detoast {name}" in text.partition("\nExample:\n")[2] for name, text in helps.items())
    for page in PAGES:
        # A command may go on over several lines. A shown message may name a command in passing.
        text = re.sub(r"^detoast: .*", "", page.read_text().replace("\\\n", ""), flags=re.MULTILINE)
        for name, rest in re.findall(rf"detoast ({'|'.join(helps)})\b([^`|#\n]*)", text):
            unknown = [option for option in re.findall(r"--[a-z-]+", rest) if f" {option} " not in helps[name]]
            assert unknown in ([], ["--help"]), (page.name, name)


def prose(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def links(page):
    """The file and the anchor of each relative link."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_link_leads_somewhere():
    broken = [
        f"{page.relative_to(ROOT)}: {target}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchors(target).count(anchor) != 1)
    ]
    assert not broken


def test_every_page_but_a_guide_is_in_the_readme():
    """A guide is found by its folder, so that a new one is only one file."""
    listed = {target for target, _ in links(PAGES[0])}
    assert not [page for page in PAGES[1:] if page not in listed and page.parent.name != "guides"]


def test_the_readme_commands_do_what_it_says(db, pg, broker, connect, tmp_path):
    blocks = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL))
    commands = re.findall(r"^detoast [a-z]+ [^#\n]*", blocks, re.MULTILINE)
    places = {
        "postgresql://app@localhost/shop": db.dsn,
        "postgresql://app@localhost/warehouse": pg.url(),
        "localhost:9092": broker.address,
        "public.products": "public.docs",
        "tests/samples": str(SAMPLES),
    }
    for place, ours in places.items():
        commands = [command.replace(place, ours) for command in commands]
    by_name = {shlex.split(command)[1]: shlex.split(command)[1:] for command in commands}
    assert len(by_name) == len(commands)

    def fills(name, topic):
        (tmp_path / name).mkdir()
        with Process(tmp_path, *by_name.pop(name), cwd=tmp_path / name) as running:
            running.wait_until(lambda: topic in broker.topics() and broker.read(topic), "the snapshot")
            db.sql(TOUCH)
            running.wait_until(lambda: after(broker.read(topic)[-1].line) == db.docs()[0], "the whole row")
            assert running.stop().summary[1:] == (1, 0, 0)

    db.sql(rows(1))
    assert "Affected: 1 of 1" in detoast(*by_name.pop("check")).text
    with Connector(connect, db, "shop"):
        wait_until(lambda: "shop.public.docs" in broker.topics(), "Debezium's topic")
        fills("relay", "shop.public.docs.enriched")
    fills("capture", "detoast.public.docs")
    assert "public.docs" in detoast(*by_name.pop("status"), cwd=tmp_path / "capture").text
    assert detoast(*by_name.pop("enrich")).summary == (18, 5, 0, 0)
    detoast(*by_name.pop("audit"))
    detoast(*by_name.pop("guard"))
    detoast("guard", "status", "--sink", pg.url())
    assert not by_name


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("sta", "status state"), ("state ''", "get verify forget"), ("guard install --sink x --ta", "--table")],
)
def test_bash_completion(typed, offered):
    script = f"""source <("$0" --bash-completion); COMP_WORDS=(detoast {typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
                 _detoast; echo "${{COMPREPLY[*]}}" """
    assert subprocess.run(["bash", "-c", script, DETOAST], capture_output=True, text=True).stdout == offered + "\n"
