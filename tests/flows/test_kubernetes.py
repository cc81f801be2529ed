"""The manifests of deploy/kubernetes, checked by a real API server on loopback. No pod starts."""

import ssl
from contextlib import suppress

import httpx
import pytest
import yaml

from tests.support.processes import ROOT, find_tool, free_ports, wait_until

FOLDER = ROOT / "deploy/kubernetes"
OPERATOR = ROOT / ".tools/dask-operator/dask_kubernetes/operator/deployment/helm"
TOKEN = "only-for-tests"
CORE, DASK = "/api/v1/namespaces/default", "/apis/kubernetes.dask.org/v1/namespaces/default"


@pytest.fixture
def api(processes):
    folder, (port, store, peers) = processes.folder, free_ports(3)
    store, peers = f"http://127.0.0.1:{store}", f"http://127.0.0.1:{peers}"
    urls = (
        f"--listen-client-urls={store} --advertise-client-urls={store} --listen-peer-urls={peers}"
    )
    processes.start(find_tool("etcd"), *urls.split(), "--unsafe-no-fsync")
    key = "req -x509 -newkey rsa:2048 -nodes -subj /CN=api -keyout api.pem -out api.pem"
    processes.run("openssl", *key.split(), "-addext", "subjectAltName=IP:127.0.0.1")
    (folder / "tokens.csv").write_text(f"{TOKEN},tests,1,system:masters\n")
    options = f"""--etcd-servers={store} --bind-address=127.0.0.1 --secure-port={port}
        --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --token-auth-file=tokens.csv
        --tls-cert-file=api.pem --tls-private-key-file=api.pem --service-account-key-file=api.pem
        --service-account-signing-key-file=api.pem --service-account-issuer=tests
        --service-cluster-ip-range=10.0.0.0/24 --disable-admission-plugins=ServiceAccount"""
    server = processes.start(find_tool("kube-apiserver"), *options.split())
    with httpx.Client(
        base_url=f"https://127.0.0.1:{port}",
        verify=ssl.create_default_context(cafile=folder / "api.pem"),
        headers={"Authorization": f"Bearer {TOKEN}"},
        params={"fieldValidation": "Strict"},
        trust_env=False,
        timeout=60,
    ) as client:

        def is_up():
            with suppress(httpx.TransportError):
                return client.get(CORE).is_success

        wait_until(is_up, "the API server", server)
        yield client


def create(api, path, body):
    reply = api.post(path, json=body)
    assert reply.is_success and "warning" not in reply.headers, (reply.text, reply.headers)


def test_an_api_server_takes_the_dask_cluster_and_the_pods_that_the_manifests_describe(api):
    if not OPERATOR.exists():
        pytest.skip("Dask's operator is not installed; .ci/run installs it")
    definition = (OPERATOR / "dask-kubernetes-operator/crds/daskcluster.yaml").read_text()
    definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
    api.post(definitions, json=yaml.safe_load(definition)).raise_for_status()
    wait_until(lambda: api.get(f"{DASK}/daskclusters").is_success, "the new kind")

    cluster, settings = yaml.safe_load_all((FOLDER / "dask-cluster.yaml").read_text())
    misspelt = {**cluster, "spec": {**cluster["spec"], "wroker": {}}}
    assert "wroker" in api.post(f"{DASK}/daskclusters", json=misspelt).json()["message"]
    create(api, f"{DASK}/daskclusters", cluster)
    create(api, f"{CORE}/configmaps", settings)

    # What the chart makes of its values, as far as they are Kubernetes' own types.
    values = yaml.safe_load((FOLDER / "prefect-worker.values.yaml").read_text())["worker"]
    worker = {"name": "worker", "image": "{repository}:{prefectTag}".format(**values["image"])}
    worker |= {"env": values["extraEnvVars"], "resources": values["resources"]}
    pod = {
        "initContainers": values["initContainer"]["extraContainers"],
        "containers": [worker | {"volumeMounts": values["extraVolumeMounts"]}],
        "volumes": values["extraVolumes"],
    }
    create(api, f"{CORE}/pods", {"metadata": {"name": "prefect"}, "spec": pod})
    assert values["extraEnvVarsCM"] == settings["metadata"]["name"]

    # What the operator makes of the cluster, under the strictest of the Pod Security Standards.
    strict = {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}}
    merging = {"Content-Type": "application/merge-patch+json"}
    api.patch(CORE, json=strict, headers=merging).raise_for_status()
    for role in ("scheduler", "worker"):
        spec = cluster["spec"][role]["spec"]
        assert spec["containers"][0]["image"] == worker["image"]
        create(api, f"{CORE}/pods", {"metadata": {"name": role}, "spec": spec})
    service = cluster["spec"]["scheduler"]["service"]
    create(api, f"{CORE}/services", {"metadata": {"name": "cautious-scheduler"}, "spec": service})
