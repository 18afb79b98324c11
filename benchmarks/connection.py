"""How many pages fall back for want of an answer in 300 ms, by the network's round trip.

    python -m benchmarks.connection

Chromium reaches nginx (HTTP/2, TLS 1.3) through a proxy that delays every packet and
each new connection. There is no DNS look-up and no loss. The page is small, which gives an early
connection the least time to help.
"""

import argparse
import asyncio
import random
import shutil
import statistics
import subprocess
import tempfile
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.harness.api import eventually
from tests.harness.browser import DEVICES, OFFLINE
from tests.harness.listener import Listener
from tests.harness.server import Server, free_port
from tests.harness.services import program

NGINX = """daemon off; master_process off; pid nginx.pid; events {}
http {
    access_log off; client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi; scgi_temp_path scgi; keepalive_timeout 1s;
    server {
        listen 127.0.0.1:%(port)d ssl http2;
        ssl_certificate cert.pem; ssl_certificate_key key.pem; ssl_protocols TLSv1.3;
        location / { proxy_pass %(service)s; proxy_set_header Cookie ""; }
        location /page { proxy_pass %(pages)s; }
    }
}"""
JITTER = 0.1  # of the round trip


class SlowNetwork:
    def __init__(self, port):
        self.target, self.port, self.round_trip = port, free_port(), 0.0
        threading.Thread(target=asyncio.run, args=[self._serve()], daemon=True).start()

    def _delay(self):
        return self.round_trip / 2 * random.uniform(1 - JITTER, 1 + JITTER)

    async def _serve(self):
        await (await asyncio.start_server(self._connect, "127.0.0.1", self.port)).serve_forever()

    async def _connect(self, reader, writer):
        await asyncio.sleep(2 * self._delay())  # TCP's handshake
        answers, requests = await asyncio.open_connection("127.0.0.1", self.target)
        await asyncio.gather(self._carry(reader, requests), self._carry(answers, writer))

    async def _carry(self, reader, writer):
        loop, due = asyncio.get_running_loop(), 0.0
        with suppress(ConnectionError):
            while data := await reader.read(65536):
                due = max(due + 1e-5, loop.time() + self._delay())
                loop.call_at(due, writer.write, data)
        loop.call_at(due + 1e-3, writer.close)


class Pages(Listener):
    def answer(self, request, body):
        cards = "".join(f'<li data-abovefold-article="a{n}">Story' for n in range(10))
        page = f'<!doctype html>{self.tag}<ul data-abovefold-slot="top">{cards}</ul>'
        return 200, {"Content-Type": "text/html", "Cache-Control": "no-store"}, page.encode()


def visit(browser, address, returning):
    """Whether the page fell back, and how long picks took."""
    with closing(browser.new_context(**DEVICES["desktop"])) as context:
        page = context.new_page()
        if returning:  # the script is cached, and the connections have closed
            page.goto(address)
            time.sleep(2.5)
        with page.expect_request_finished(lambda request: "/picks" in request.url):
            page.goto(address)
        state = page.locator("[data-abovefold-state]").get_attribute("data-abovefold-state")
        calls = "performance.getEntriesByType('resource').filter(r => r.name.includes('/picks'))"
        return state != "picked", page.evaluate(f"{calls}[0].duration")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=20, help="for each row")
    parser.add_argument("--returning", action="store_true", help="with the script in the cache")
    parser.add_argument("--round-trips", type=int, nargs="+", default=[50, 100, 200])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, closing(Pages()) as pages:
        folder, network = Path(name), SlowNetwork(free_port())
        site, other = (f"https://{host}:{network.port}" for host in ("localhost", "127.0.0.1"))
        certificate = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test"
        files = ["-keyout", "key.pem", "-out", "cert.pem"]
        subprocess.run([*certificate.split(), *files], cwd=folder, check=True, capture_output=True)
        # Trusted by its key, since Chromium caches nothing that came with a certificate error.
        digest = "openssl pkey -in key.pem -pubout -outform der | openssl sha256 -binary | base64"
        trusted = subprocess.check_output(digest, shell=True, cwd=folder, text=True).strip()
        with Server(folder, 1, [site]) as server, sync_playwright() as playwright:
            values = {"port": network.target, "service": server.url, "pages": pages.url}
            (folder / "nginx.conf").write_text(NGINX % values)
            nginx = subprocess.Popen(
                [program("nginx"), "-p", name, "-c", "nginx.conf", "-e", "stderr"]
            )
            server.put_slot()
            eventually(lambda: server.picks().status == 200)
            flags = [*OFFLINE, f"--ignore-certificate-errors-spki-list={trusted}"]
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=flags
            )
            try:
                for milliseconds in options.round_trips:
                    network.round_trip = milliseconds / 1000
                    for where, service in {"own origin": site, "other origin": other}.items():
                        script = f"{service}/abovefold.js?key={server.public_key}"
                        pages.tag = f'<script async crossorigin src="{script}"></script>'
                        runs = [
                            visit(browser, f"{site}/page", options.returning)
                            for _ in range(options.pages)
                        ]
                        fell_back, took = zip(*runs, strict=True)
                        print(
                            f"{milliseconds} ms, {where}: {sum(fell_back)} of "
                            f"{len(runs)} fell back, median {statistics.median(took):.0f} ms",
                            flush=True,
                        )
            finally:
                browser.close()
                nginx.terminate()


if __name__ == "__main__":
    main()
