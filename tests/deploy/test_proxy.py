"""What nginx and Compose tell a node about a reader's address."""

import http.client
import ipaddress
import ssl

import pytest
import yaml

from tests.harness.api import eventually
from tests.harness.faults.cluster import Client, nginx
from tests.harness.server import free_port
from tests.harness.services import ROOT, has_ipv6
from tests.harness.web_server import web_server

pytestmark = pytest.mark.once


@pytest.mark.slow
def test_nginx_names_the_reader_and_drops_headers_with_underscores(tmp_path, installed):
    installed("nginx"), installed("openssl")
    port = free_port()
    with web_server() as node:
        proxy = nginx(tmp_path, port, [node.server_port] * 2)
        trust = ssl.create_default_context(cafile=tmp_path / "fullchain.pem")
        trust.check_hostname = False
        proxy.start()
        try:
            eventually(lambda: Client(port, trust).request("GET", "/").status)
            for address in ["127.0.0.1", "::1"][: 1 + has_ipv6()]:
                for path in ("/", "/api/v1/picks"):
                    reader = http.client.HTTPSConnection(address, port, context=trust)
                    reader.request("GET", path, headers={"X_Forwarded_For": "192.0.2.1"})
                    reader.getresponse().close()
                    passed = node.requests.pop().headers
                    assert (passed["X-Forwarded-For"], passed["X_Forwarded_For"]) == (address, None)
        finally:
            proxy.stop()


def test_compose_has_ipv6_on_networks_that_are_trusted_by_default(settings):
    compose = yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())
    network, services = compose["networks"]["default"], compose["services"]
    subnets = [ipaddress.ip_network(pool["subnet"]) for pool in network["ipam"]["config"]]
    assert network["enable_ipv6"] and [subnet.version for subnet in subnets] == [4, 6]
    assert all(any(net[2] in trusted for trusted in settings.TRUSTED_PROXIES) for net in subnets)
    assert services["nginx"]["extra_hosts"] == [
        f"{name}:{services[name]['networks']['default']['ipv4_address']}"
        for name in ("web1", "web2")
    ]
