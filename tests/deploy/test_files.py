"""The example files fit their schemas and each other, and expose nothing."""

import json
import re
import tomllib
from importlib.resources import files

import jsonschema
import kubernetes_validate
import pytest
from dask.utils import parse_timedelta
from deploy.examples import DEPLOY, ROOT

from deploy import examples
from fsdask.cli.app import Exit

KUBERNETES_VERSIONS = ["1.31", "1.37"]


def check_compose(content):
    schema = files("check_jsonschema") / "builtin_schemas" / "vendor" / "compose-spec.json"
    jsonschema.validate(content, json.loads(schema.read_text()))


def dockerfile(instruction):
    return re.findall(rf"^{instruction} (.*)", (DEPLOY / "Dockerfile").read_text(), re.MULTILINE)


def test_compose_fits_its_schema_until_a_key_is_misspelt():
    content = examples.compose()
    check_compose(content)
    deploy = content["services"]["worker"]["deploy"]
    deploy["replica"] = deploy.pop("replicas")
    with pytest.raises(jsonschema.ValidationError, match="'replica'"):
        check_compose(content)


@pytest.mark.parametrize("version", KUBERNETES_VERSIONS)
def test_kubernetes_fits_its_schemas_until_a_key_is_misspelt(version):
    for manifest in [*examples.manifests(), *examples.indexed_jobs()]:
        assert kubernetes_validate.validate(manifest, version, strict=True) == version
    (job,) = examples.manifests("Job")
    (container,) = job["spec"]["template"]["spec"]["containers"]
    container["envfrom"] = container.pop("envFrom")
    with pytest.raises(kubernetes_validate.ValidationError) as caught:
        kubernetes_validate.validate(job, version, strict=True)
    assert "'envfrom'" in caught.value.message


def test_nothing_runs_as_root():
    assert int(dockerfile("USER")[-1]) > 0
    assert not any("user" in service for service in examples.compose()["services"].values())
    pods = [
        *examples.pods().values(),
        *(job["spec"]["template"] for job in examples.indexed_jobs()),
    ]
    assert all(pod["spec"]["securityContext"]["runAsNonRoot"] for pod in pods)


def test_the_image_copies_just_what_the_builder_is_sent():
    copied = {source for line in dockerfile("COPY") for source in line.split()[:-1]}
    rules = (ROOT / ".dockerignore").read_text().splitlines()
    assert "*" in rules
    assert copied == {rule[1:] for rule in rules if rule.startswith("!")}
    assert all((ROOT / source).exists() for source in copied)


def test_compose_publishes_nothing():
    content = examples.compose()
    assert not dockerfile("EXPOSE")
    for service in content["services"].values():
        assert not {"ports", "network_mode"} & set(service)
    for name in ("scheduler", "worker"):
        (network,) = content["services"][name]["networks"]
        assert content["networks"][network]["internal"]
        assert network in content["services"]["client"]["networks"]


def test_kubernetes_lets_in_only_its_own_pods():
    kinds = {manifest["kind"] for manifest in examples.manifests()}
    assert kinds == {"NetworkPolicy", "Service", "Deployment", "Job"}
    (service,) = examples.manifests("Service")
    assert service["spec"]["type"] == "ClusterIP"
    assert "externalIPs" not in service["spec"]
    (policy,) = examples.manifests("NetworkPolicy")
    ours = policy["spec"]["podSelector"]
    assert policy["spec"]["policyTypes"] == ["Ingress"]
    assert policy["spec"]["ingress"] == [{"from": [{"podSelector": ours}]}]
    for pod in examples.pods().values():
        assert ours["matchLabels"].items() <= pod["metadata"]["labels"].items()
        assert not re.search("hostNetwork|hostPort", json.dumps(pod))


def test_the_service_leads_to_the_scheduler():
    (service,) = examples.manifests("Service")
    selector, (port,) = service["spec"]["selector"], service["spec"]["ports"]
    labels = {role: pod["metadata"]["labels"] for role, pod in examples.pods().items()}
    assert [role for role in labels if selector.items() <= labels[role].items()] == ["scheduler"]
    commands = examples.kubernetes_commands()
    address = f"tcp://{service['metadata']['name']}:{port['port']}"
    assert f"--port={port['port']}" in commands["scheduler"]
    assert address in commands["worker"]
    assert f"--scheduler={address}" in commands["client"]


def actions_of(job):
    return {
        Exit(status): rule["action"]
        for rule in job["spec"]["podFailurePolicy"]["rules"]
        for status in rule.get("onExitCodes", {}).get("values", [])
    }


@pytest.mark.parametrize("job", [*examples.manifests("Job"), examples.indexed_jobs()[1]])
def test_the_job_gives_up_only_where_another_pod_cannot_help(job):
    assert actions_of(job) == {
        Exit.MISTAKE: "FailJob",
        Exit.FAILED_TRIALS: "FailJob",
        Exit.TERMINATED: "Ignore",
    }
    assert job["spec"]["backoffLimit"] > 0
    assert job["spec"]["template"]["spec"]["restartPolicy"] == "Never"


def test_one_shard_stops_the_others_only_for_a_mistake():
    shards, _ = examples.indexed_jobs()
    assert actions_of(shards) == {
        Exit.MISTAKE: "FailJob",
        Exit.FAILED_TRIALS: "FailIndex",
        Exit.TERMINATED: "Ignore",
    }
    assert shards["spec"]["backoffLimitPerIndex"] > 0
    assert not {"backoffLimit", "maxFailedIndexes"} & shards["spec"].keys()
    assert shards["spec"]["template"]["spec"]["restartPolicy"] == "Never"


def test_each_index_is_a_shard_of_the_run_that_finishes():
    shards, finish = examples.indexed_jobs()
    shard, plain = examples.container_of(shards), examples.container_of(finish)
    (index,) = shard["env"]
    assert shards["spec"]["completionMode"] == "Indexed"
    assert "job-completion-index" in index["valueFrom"]["fieldRef"]["fieldPath"]
    option = f"--shard=$({index['name']})/{shards['spec']['completions']}"
    assert shard["command"] == [*plain["command"], option]
    for container in (shard, plain):
        assert f"--workers={container['resources']['requests']['cpu']}" in container["command"]


def test_slurm_workers_retire_before_their_walltime():
    arguments = tomllib.loads((DEPLOY / "slurm" / "cluster.toml").read_text())["arguments"]
    options = dict(each.split("=") for each in arguments["worker_extra_args"] if "=" in each)
    latest = parse_timedelta(options["--lifetime"]) + parse_timedelta(options["--lifetime-stagger"])
    hours, minutes, seconds = map(int, arguments["walltime"].split(":"))
    assert latest < 3600 * hours + 60 * minutes + seconds
