"""The deployment files stay in step with the code. Building the image needs Docker, and is not tested here."""

import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from bot.cli.doctor.setup import setting_names
from bot.settings import Environment, Settings
from bot.sources.x.budget import XSettings
from tests.servers.web import Reply, WebServer

ROOT = Path(__file__).parents[1]
EXAMPLE, DOCKERFILE, IGNORED, COMPOSE = (
    (ROOT / name).read_text(encoding="utf-8")
    for name in (".env.example", "Dockerfile", ".dockerignore", "compose.yaml")
)


def test_the_example_names_every_setting_and_no_other():
    sources = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "bot").rglob("*.py"))
    assert set(re.findall(rf"class (\w+)\({Environment.__name__}\)", sources)) == {"Settings", "XSettings"}
    for_compose = set(re.findall(r"\$\{(\w+)", COMPOSE))
    assert sorted(re.findall(r"^#?(\w+)=", EXAMPLE, re.M)) == sorted(setting_names() | for_compose)


@pytest.mark.parametrize("uncommented", [False, True])
def test_the_example_shows_the_defaults(tmp_path, monkeypatch, uncommented):
    for name in setting_names():
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    defaults = Settings.load(), XSettings.load()
    text = re.sub(r"^#(?!QUARTILE_FEEDS)(?=\w+=)", "", EXAMPLE, flags=re.M) if uncommented else EXAMPLE
    (tmp_path / ".env").write_text(text, encoding="utf-8")
    assert (Settings.load().model_dump(), XSettings.load().model_dump()) == tuple(one.model_dump() for one in defaults)


def test_the_image_gets_all_that_the_package_is_built_from_and_nothing_else():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    wheel = project["tool"]["hatch"]["build"]["targets"]["wheel"]
    needed = {*wheel["packages"], *wheel["force-include"], project["project"]["readme"]}
    copied = {name for line in re.findall(r"^COPY (?!--from)(.+) \S+$", DOCKERFILE, re.M) for name in line.split()}
    assert (
        copied == set(re.findall(r"^!(.+)", IGNORED, re.M)) == needed | {"pyproject.toml", "constraints.txt", "LICENSE"}
    )


@pytest.mark.parametrize(
    ("status", "monitored", "healthy"), [(200, True, True), (503, True, False), (503, False, True)]
)
def test_the_health_check(monkeypatch, status, monitored, healthy):
    _, *arguments = json.loads(re.search(r"^HEALTHCHECK .*\n\s+CMD (.+)", DOCKERFILE, re.M)[1])
    with WebServer() as bot:
        bot.pages["/health"] = Reply(status)
        monkeypatch.setenv("QUARTILE_MONITOR", f"0.0.0.0:{bot.port}" if monitored else "")
        assert subprocess.run([sys.executable, *arguments], capture_output=True).returncode == (0 if healthy else 1)


def test_the_upgrade_steps_rebuild_and_remove_every_service_that_runs_quartile():
    steps = (ROOT / "docs/deploying.md").read_text(encoding="utf-8").partition("### Upgrading")[2].split("```")[1]
    services = re.findall(r"^  (\w+):\s+(?:<<: )?\*quartile", COMPOSE, re.M)
    everything = "docker compose" + "".join(f" --profile {name}" for name in re.findall(r"profiles: \[(\w+)", COMPOSE))
    assert steps.splitlines()[1:3] == [f"{everything} build", f"{everything} rm --stop --force {' '.join(services)}"]
