"""The manual is true: its links lead somewhere, its rules load, and its commands do as it shows."""
import re

import pytest

from harness import ROOT, ebbtide
from manual import PAGES, Terminal, anchors, blocks, prose

HERE_DOCUMENT = re.compile(r"^cat >\s*\S+\.(ebb|ttl) <<'(\w+)'\n(.*?)^\2$", re.M | re.S)
RECIPES = re.split(r"^## ", (ROOT / "docs/cookbook.md").read_text(), flags=re.M)[1:]
EXAMPLE_ONTOLOGIES = sorted(ROOT.glob("ontology/examples/*.ttl"))
RULES_START = re.compile(r"^(ingress rule|rule|flow|track) \w+[ (\n]", re.M)


def sources(page, language, extension):
    text = page.read_text()
    return [block.text for block in blocks(text) if block.language == language] + \
        [found[2] for found in HERE_DOCUMENT.findall(text) if found[0] == extension]


def write_all(folder, texts, extension):
    paths = [folder / f"{number}.{extension}" for number in range(len(texts))]
    for path, text in zip(paths, texts):
        path.write_text(text)
    return paths


def test_every_link_and_anchor_resolves():
    broken = []
    for page in PAGES:
        without_code = re.sub(r"`[^`]*`", "", prose(page))
        for link in re.findall(r"\]\((?!https?:)([^)\s]*)\)", without_code):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [it.name for it in ROOT.glob("docs/*.md") if f"(docs/{it.name}" not in readme] == []


def test_the_page_of_commands_has_every_command():
    commands = re.findall(r"^  ([a-z]+)  ", ebbtide("--help").stdout, re.M)
    page = (ROOT / "docs/commands.md").read_text()
    assert "run" in commands
    assert set(commands) - set(re.findall(r"(?:^\||,) `([a-z]+)", page, re.M)) == set()


def test_no_rule_escapes_the_check_by_its_fence():
    assert [(page.name, block.text) for page in PAGES for block in blocks(page.read_text())
            if block.language == "" and RULES_START.search(block.text)] == []


@pytest.mark.parametrize("page", [page for page in PAGES if sources(page, "ebb", "ebb")],
                         ids=lambda page: page.name)
def test_every_rule_loads(page, tmp_path):
    ontologies = write_all(tmp_path, sources(page, "turtle", "ttl"), "ttl") or EXAMPLE_ONTOLOGIES
    for path in write_all(tmp_path, sources(page, "ebb", "ebb"), "ebb"):
        ebbtide("rules", "check", path, *(f"--ontology={ontology}" for ontology in ontologies))


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda recipe: recipe.split("\n")[0])
def test_each_recipe_derives_what_it_shows(recipe, tmp_path):
    *ontology, rules, events, expected = blocks(recipe)
    for name, block in zip(("rules.ebb", "input.jsonl", "expected.jsonl", "ontology.ttl"),
                           (rules, events, expected, *ontology)):
        (tmp_path / name).write_text(block.text)
    ebbtide("rules", "test", tmp_path)


def test_the_readme_s_quick_start_works(tmp_path):
    steps = [block for block in blocks((ROOT / "README.md").read_text())
             if "bootstrap" not in block.text]
    assert any("ebbtide run" in step.text for step in steps)
    with Terminal(tmp_path) as terminal:
        terminal.follow(steps)


def test_the_tutorial_goes_as_it_says_and_leaves_nothing_running(tmp_path):
    with Terminal(tmp_path) as terminal:
        terminal.follow(blocks((ROOT / "docs/tutorial.md").read_text()))
        assert terminal.type("jobs -r") == ("", True)
