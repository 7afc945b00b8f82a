"""Holds the manual to the code."""

import re
import tomllib
from pathlib import Path
from typing import get_args

import typer

from medgate.chat.events import Event
from medgate.cli.main import app
from medgate.cli.settings import Settings
from medgate.server.routes import router

ROOT = Path(__file__).parents[1]
PAGES = {page: page.read_text() for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def first_column(page, heading):
    """What is in backticks in the first column of the table under a heading."""
    section = (ROOT / "docs" / page).read_text().split(f"# {heading}\n")[1].split("\n#")[0]
    cells = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    return {name for cell in cells for name in re.findall(r"`(.*?)`", cell)}


def commands_of(command, name):
    inner = getattr(command, "commands", {})
    whole = {line for word in inner for line in commands_of(inner[word], f"{name} {word}")}
    return whole or {name}


def test_every_command_is_listed():
    commands = commands_of(typer.main.get_command(app), "medgate")
    assert first_column("reference.md", "Commands") == commands


def test_every_setting_is_listed():
    assert first_column("reference.md", "Settings") == set(Settings.model_fields)


def test_every_variable_is_listed():
    source = "".join(path.read_text() for path in (ROOT / "src").rglob("*.py"))
    assert first_column("reference.md", "Variables") == set(re.findall(r"MEDGATE_\w+", source))


def test_every_route_and_event_field_is_listed():
    routes = {f"{method} {route.path}" for route in router.routes for method in route.methods}
    assert routes <= first_column("asking.md", "REST API")
    page = (ROOT / "docs" / "asking.md").read_text()
    for event in get_args(Event):
        [row] = re.findall(rf"^\| `{event.model_fields['type'].default}` .*", page, re.MULTILINE)
        assert [name for name in event.model_fields if f"`{name}`" not in row] == ["type"]


def found(pattern):
    return [(page, match) for page, text in PAGES.items() for match in re.findall(pattern, text)]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", PAGES[page]), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_to_a_file_and_a_heading_that_exist():
    def leads(page, path, anchor):
        target = (page.parent / path).resolve() if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = found(r"\]\(([^:)#]*)(?:#([^)]*))?\)")
    assert any(anchor for _, (_, anchor) in links)
    assert [(page.name, link) for page, link in links if not leads(page, *link)] == []


def test_every_file_and_script_that_is_named_exists():
    paths = found(r"(?<![\w/])(?:src|tests|bench|training|\.ci)/[\w/.-]*\w")
    modules = found(r"-m ((?:bench|training)[\w.]+)")
    assert paths and modules
    named = paths + [(page, module.replace(".", "/")) for page, module in modules]
    assert [
        (page.name, path)
        for page, path in named
        if not (ROOT / path).exists() and not (ROOT / f"{path}.py").exists()
    ] == []


def test_every_command_that_is_shown_has_those_options():
    program = typer.main.get_command(app)

    def exists(line):
        command = program
        for word in re.match(r"[a-z -]*", line)[0].split():
            if hasattr(command, "commands") and not word.startswith("-"):
                command = command.commands.get(word)
        known = {option for given in getattr(command, "params", []) for option in given.opts}
        return command and set(re.findall(r"--[a-z-]+", line)) <= known | {"--help"}

    lines = found(r"(?m)(?:^|`|[$|&] )medgate ((?:\\\n|[^`&#\n])+)")
    assert len(lines) > 100
    assert [(page.name, line) for page, line in lines if not exists(line)] == []


def test_every_example_of_settings_is_valid():
    examples = [text for _, (language, text) in found(FENCED) if language == "toml"]
    assert examples
    for text in examples:
        Settings.model_validate(tomllib.loads(text))
