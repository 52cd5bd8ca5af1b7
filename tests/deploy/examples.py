"""Reading the files in deploy/."""

import re
import shlex
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[2]
DEPLOY = ROOT / "deploy"


def compose():
    return yaml.safe_load((DEPLOY / "compose.yaml").read_text())


def compose_commands():
    """By service, as Compose reads them when no variable is set."""
    return {
        name: shlex.split(re.sub(r"\$\{\w+:-(.*?)\}", r"\1", service["command"]))
        for name, service in compose()["services"].items()
    }


def manifests(*kinds, folder="kubernetes"):
    files = sorted((DEPLOY / folder).iterdir())
    found = [each for file in files for each in yaml.safe_load_all(file.read_text())]
    return [each for each in found if not kinds or each["kind"] in kinds]


def pods():
    """The pod templates, by role."""
    templates = [each["spec"]["template"] for each in manifests("Deployment", "Job")]
    return {each["metadata"]["labels"]["role"]: each for each in templates}


def kubernetes_commands():
    return {role: pod["spec"]["containers"][0]["command"] for role, pod in pods().items()}


def indexed_jobs():
    """The indexed Job, and the one that finishes its work."""
    jobs = {each["metadata"]["name"]: each for each in manifests(folder="kubernetes-indexed")}
    return jobs["fsdask-shards"], jobs["fsdask-finish"]


def container_of(job):
    (container,) = job["spec"]["template"]["spec"]["containers"]
    return container


def substituted(texts, replacements):
    """The texts with parts replaced. Each part must occur, so no replacement goes stale."""
    pattern = re.compile("|".join(map(re.escape, replacements)))
    assert {part for text in texts for part in pattern.findall(text)} == set(replacements)
    return [pattern.sub(lambda match: str(replacements[match[0]]), text) for text in texts]
