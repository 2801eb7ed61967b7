"""The chart, installed on a real kube-apiserver. There is no kubelet, so no pod runs."""

import json
import secrets
import ssl
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pytest

from nms_central.service import NmsSettings
from simulator.service import SimulatorSettings
from son_agent.service import AgentSettings
from son_gateway.service import GatewaySettings
from son_lab.processes import free_address
from son_wire.certificates import ensure_certificates
from tests.waiting import until

CHART = Path(__file__).parents[2] / "deploy/helm/son-controller"
SETTINGS = {
    "nms": NmsSettings,
    "agent": AgentSettings,
    "simulator": SimulatorSettings,
    "gateway": GatewaySettings,
}


@pytest.fixture(scope="module")
def kubernetes(program, tmp_path_factory):
    """A client of the API server, and a function that runs helm against it."""
    folder, token = tmp_path_factory.mktemp("kubernetes"), secrets.token_hex()
    ensure_certificates(folder)
    identity, address = folder / "nms", free_address()
    etcd, peer = (f"http://{free_address()}" for _ in range(2))
    (folder / "tokens").write_text(f"{token},admin,1,system:masters\n")
    etcd_options = {
        "data-dir": folder / "etcd",
        "listen-client-urls": etcd,
        "advertise-client-urls": etcd,
        "listen-peer-urls": peer,
        "unsafe-no-fsync": "true",
    }
    server_options = {
        "etcd-servers": etcd,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "endpoint-reconciler-type": "none",
        "secure-port": address.split(":")[1],
        "tls-cert-file": identity / "tls.crt",
        "tls-private-key-file": identity / "tls.key",
        "token-auth-file": folder / "tokens",
        "service-account-issuer": "test",
        "service-account-key-file": identity / "tls.crt",
        "service-account-signing-key-file": identity / "tls.key",
        "service-cluster-ip-range": "10.0.0.0/24",
        "disable-admission-plugins": "ServiceAccount",  # their controller is not running
    }
    trust = ssl.create_default_context(cafile=identity / "ca.crt")
    trust.check_hostname, trust.verify_flags = False, ssl.VERIFY_DEFAULT
    url = f"https://{address}"
    config = {
        "clusters": [
            {
                "name": "test",
                "cluster": {
                    "server": url,
                    "certificate-authority": str(identity / "ca.crt"),
                    "tls-server-name": "nms",
                },
            }
        ],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (folder / "config").write_text(json.dumps(config))

    def helm(*arguments):
        command = [program("helm"), f"--kubeconfig={folder / 'config'}", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, env={"HOME": str(folder)})

    def ready():
        with suppress(httpx.TransportError):
            return api.get("/readyz").is_success

    with ExitStack() as stack:
        log = stack.enter_context((folder / "log").open("w"))
        for name, options in ("etcd", etcd_options), ("kube-apiserver", server_options):
            command = [program(name), *(f"--{key}={value}" for key, value in options.items())]
            stack.callback(stack.enter_context(subprocess.Popen(command, stderr=log)).kill)
        headers = {"Authorization": f"Bearer {token}"}
        api = stack.enter_context(httpx.Client(base_url=url, verify=trust, headers=headers))
        until(ready)
        yield api, helm


def test_it_installs_scales_and_goes_live_under_the_restricted_pod_policy(kubernetes):
    api, helm = kubernetes
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    namespace = {"metadata": {"name": "son", "labels": labels}}
    api.post("/api/v1/namespaces", json=namespace).raise_for_status()

    def install(values):
        done = helm("upgrade", "--install", "son", CHART, "--namespace=son", f"--set={values}")
        assert done.returncode == 0, done.stderr
        replicas = {}
        for item in api.get("/apis/apps/v1/namespaces/son/deployments").json()["items"]:
            pod = {"metadata": {"name": "probe"}, "spec": item["spec"]["template"]["spec"]}
            admitted = api.post("/api/v1/namespaces/son/pods?dryRun=All", json=pod)
            assert admitted.is_success, admitted.text
            (container,) = pod["spec"]["containers"]
            service = container["command"][1]
            replicas[service] = item["spec"]["replicas"]
            assert container["resources"]["limits"] and container["livenessProbe"]
            names = {each["name"].removeprefix("SON_").lower() for each in container["env"]}
            assert names <= SETTINGS[service].model_fields.keys()
        return replicas

    assert install("image=son") == {"nms": 1, "simulator": 1, "agent": 3}
    live = "image=son,agent.replicas=40,radio.gateway.secret=network,radio.gateway.claim=files"
    assert install(live) == {"nms": 1, "gateway": 1, "agent": 40}
    stored = api.get("/api/v1/namespaces/son/secrets").json()["items"]
    assert {secret["type"] for secret in stored} == {"helm.sh/release.v1"}


@pytest.mark.parametrize(
    ("values", "cause"),
    [("image=", "set image"), ("image=son,radio.gateway.secret=network", "radio.gateway.claim")],
)
def test_a_missing_value_is_named(program, values, cause):
    command = [program("helm"), "template", CHART, f"--set={values}"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode and cause in done.stderr
