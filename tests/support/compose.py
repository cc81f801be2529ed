"""The services of deploy/compose.yaml, as plain processes on this machine's loopback."""

import json
import re
import shlex
import shutil

import httpx
import yaml

from .processes import ROOT, free_ports, wait_until

COMPOSE_FILE = ROOT / "deploy/compose.yaml"
COMPOSE = yaml.safe_load(COMPOSE_FILE.read_text())
SERVICES = COMPOSE["services"]
LOGIN = "operator:only-for-tests"

# Shorter waits than Prefect's own, which are minutes apart.
HURRIED = {
    "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "2",
    "PREFECT_WORKER_QUERY_SECONDS": "1",
    "PREFECT_RUNNER_POLL_FREQUENCY": "1",
    "PREFECT_TASKS_DEFAULT_RETRY_DELAY_SECONDS": "1",
    "PREFECT_SERVER_UI_ENABLED": "false",
}


class Api:
    def __init__(self, url, login=LOGIN):
        self.url, self._login = url, tuple(login.split(":"))
        self.env = {"PREFECT_API_URL": url, "PREFECT_API_AUTH_STRING": login}

    def is_up(self):
        try:
            return self.get("/health")
        except httpx.TransportError:
            return False

    def get(self, path):
        return self.send("GET", path)

    def request(self, method, path, **options):
        return httpx.request(method, self.url + path, timeout=120, trust_env=False, **options)

    def send(self, method, path, body=None):
        def answer():
            """The server says 503 while its database is locked, and expects another try."""
            reply = self.request(method, path, json=body, auth=self._login)
            return reply.status_code != httpx.codes.SERVICE_UNAVAILABLE and reply

        response = wait_until(answer, f"an answer to {method} {path}")
        return response.raise_for_status().json() if response.content else None

    def of_run(self, kind, run):
        """The run's task_runs or artifacts."""
        return self.send("POST", f"/{kind}/filter", {"flow_runs": {"id": {"any_": [run["id"]]}}})

    def start_run(self, deployment, **parameters):
        body = {"parameters": json.loads(json.dumps(parameters, default=str))}
        return self.send("POST", f"/deployments/{deployment['id']}/create_flow_run", body)

    def await_end(self, run, *processes):
        """The run, once it is in a final state."""

        def ended():
            now = self.get(f"/flow_runs/{run['id']}")
            return now["state_type"] in ("COMPLETED", "FAILED", "CRASHED", "CANCELLED") and now

        return wait_until(ended, "the run's end", *processes)

    def newest_run(self):
        started = {"start_time": {"is_null_": False}}
        query = {"flow_runs": started, "sort": "START_TIME_DESC", "limit": 1}
        return self.send("POST", "/flow_runs/filter", query)[0]


def assert_guarded(api):
    """No answer without the password, and none that a browser would show to another site's page."""
    assert api.request("POST", "/deployments/filter").status_code == httpx.codes.UNAUTHORIZED
    for origin, allowed in [(api.url.removesuffix("/api"), True), ("http://other.test", False)]:
        headers = {"Origin": origin, "Access-Control-Request-Method": "POST"}
        assert api.request("OPTIONS", "/deployments/filter", headers=headers).is_success == allowed


class Stack:
    def __init__(self, processes):
        self._processes = processes
        api_port, dask_port = free_ports(2)
        self.api = Api(f"http://127.0.0.1:{api_port}/api")
        self.scheduler = f"tls://127.0.0.1:{dask_port}"
        self._here = {
            "prefect-server:": "127.0.0.1:",
            "dask-scheduler:": "127.0.0.1:",
            "0.0.0.0": "127.0.0.1",
            "/home/cautious/.dask-key": str(processes.folder),
            "4200": str(api_port),
            "8786": str(dask_port),
            COMPOSE["x-login"]: LOGIN,
        }
        shutil.copytree(COMPOSE_FILE.parent, processes.folder / "deploy")

        self.server = self._start("prefect-server")
        self._start("dask-key").ends_with(0)
        self.dask_key = {name: self._local(value) for name, value in COMPOSE["x-dask"].items()}
        self.dask_scheduler = self._start("dask-scheduler")
        self.dask_workers = [
            self._start("dask-worker", "--host", "127.0.0.1")
            for _ in range(SERVICES["dask-worker"]["deploy"]["replicas"])
        ]
        wait_until(self.api.is_up, "the Prefect server", self.server)
        self._start("prefect-deploy").ends_with(0)
        self.start_worker()
        for worker in self.dask_workers:
            worker.await_output("Registered to")

    def start_server(self):
        self.server = self._start("prefect-server")
        wait_until(self.api.is_up, "the Prefect server", self.server)

    def start_worker(self):
        self.worker = self._start("prefect-worker")

    def _start(self, name, *more):
        command, env = SERVICES[name]["command"], SERVICES[name].get("environment", {})
        arguments = shlex.split(command) if isinstance(command, str) else command
        env = {key: self._local(value) for key, value in env.items() if value is not None}
        return self._processes.start(*map(self._local, arguments), *more, env={**env, **HURRIED})

    def _local(self, text):
        pattern = "|".join(map(re.escape, self._here))
        return re.sub(pattern, lambda found: self._here[found[0]], text)
