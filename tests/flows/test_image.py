"""What can be checked of the image and the compose file without a container engine."""

import json
import os
import subprocess
import tomllib
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.compose import COMPOSE_FILE, LOGIN
from tests.support.processes import ROOT, find_tool

DOCKERFILE = COMPOSE_FILE.with_name("Dockerfile").read_text().splitlines()
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def compose_config(**env):
    command = [find_tool("docker-compose"), "-f", COMPOSE_FILE, "config", "--format", "json"]
    return subprocess.run(command, env={**os.environ, **env}, capture_output=True, text=True)


@pytest.mark.slow
def test_the_compose_file_needs_a_password_and_publishes_on_localhost_only():
    refused = compose_config()
    assert refused.returncode and "PREFECT_API_AUTH_STRING" in refused.stderr
    services = json.loads(compose_config(PREFECT_API_AUTH_STRING=LOGIN).stdout)["services"]
    assert services["prefect-server"]["environment"]["PREFECT_SERVER_API_AUTH_STRING"] == LOGIN
    assert services["prefect-worker"]["container_name"] == "cautious-prefect-worker"
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert "ports" not in services["dask-worker"]  # or it could not scale


@pytest.mark.slow
def test_whatever_gets_an_aws_profile_gets_its_files(tmp_path):
    env = {"PREFECT_API_AUTH_STRING": LOGIN, "AWS_PROFILE": "night", "CAUTIOUS_AWS": str(tmp_path)}
    services = json.loads(compose_config(**env).stdout)["services"]
    mounted = {
        name: {(each["source"], each["target"]) for each in service["volumes"]}
        for name, service in services.items()
        if service.get("environment", {}).get("AWS_PROFILE")
    }
    assert mounted.keys() == {"prefect-worker", "dask-worker"}
    assert all((str(tmp_path), "/home/cautious/.aws") in each for each in mounted.values())


def test_the_image_has_its_sources_and_is_not_root():
    lines = [line.split() for line in DOCKERFILE]
    assert [line[1] for line in lines if line[:1] == ["USER"]] == ["cautious"]
    copies = [line[1:-1] for line in lines if line[:1] == ["COPY"] and "--from" not in line[1]]
    assert all((ROOT / source).exists() for each in copies for source in each)


@pytest.mark.slow
def test_the_images_user_may_have_the_number_of_root(tmp_path):
    """The Dockerfile's own command, on a user database in a temporary folder."""
    if os.geteuid() != 0:
        pytest.skip("useradd needs root")
    (line,) = (line for line in DOCKERFILE if line.startswith("RUN useradd"))
    arguments = line.removesuffix("\\").replace('"$UID"', "0").split()[2:]
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\n")
    (tmp_path / "etc/group").write_text("root:x:0:\n")
    subprocess.run([find_tool("useradd"), "--prefix", tmp_path, *arguments], check=True)
    assert "\ncautious:x:0:" in (tmp_path / "etc/passwd").read_text().replace(":!:", ":x:")


def test_every_package_of_the_image_is_pinned():
    project = PROJECT["project"]
    wanted = project["dependencies"] + sum(project["optional-dependencies"].values(), [])
    pending, seen = [Requirement(text) for text in wanted], set()
    while pending:
        package = pending.pop()
        for extra in ("", *package.extras):
            if (key := (canonicalize_name(package.name), extra)) not in seen:
                seen.add(key)
                needs = map(Requirement, metadata.requires(package.name) or [])
                pending += [n for n in needs if not n.marker or n.marker.evaluate({"extra": extra})]
    pinned = {pin.partition("==")[0] for pin in PROJECT["tool"]["uv"]["constraint-dependencies"]}
    assert {name for name, _ in seen} - pinned == set()


def test_every_folder_of_code_is_packaged():
    folders = {
        ".".join(file.parent.relative_to(ROOT).parts)
        for top in ("cautious", "flows")
        for file in (ROOT / top).rglob("__init__.py")
    }
    names = {name if name.startswith("cautious") else f"cautious.{name}" for name in folders}
    assert names == set(PROJECT["tool"]["setuptools"]["packages"])
