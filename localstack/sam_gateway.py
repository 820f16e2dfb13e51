"""Serve a template with the gateway of `sam local start-api`, without Docker: sam_gateway.py TEMPLATE FUNCTION_URL.

The routes, events and answers are the SAM CLI's own work. Each event is posted to FUNCTION_URL in
place of a container. It prints its URL once it is listening on loopback.
"""

import logging
import sys
import urllib.request

from samcli.lib.providers.api_provider import ApiProvider
from samcli.lib.providers.sam_stack_provider import SamLocalStackProvider
from samcli.lib.utils.stream_writer import StreamWriter
from samcli.local.apigw.local_apigw_service import LocalApigwService
from werkzeug.serving import make_server


class PostingRunner:
    """Stands in for SAM's LocalLambdaRunner."""

    def __init__(self, url: str) -> None:
        self.url = url

    def is_debugging(self) -> bool:
        return False

    def invoke(self, _function: str, event: str, stdout: StreamWriter, **_options: object) -> None:
        with urllib.request.urlopen(self.url, event.encode(), timeout=60) as answer:
            stdout.write_str(answer.read().decode())


def main(template: str, function_url: str) -> None:
    stacks, _ = SamLocalStackProvider.get_stacks(template)
    service = LocalApigwService(ApiProvider(stacks).api, PostingRunner(function_url))
    service.create()
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = make_server("127.0.0.1", 0, service._app, threaded=True)
    print(f"http://127.0.0.1:{server.port}", flush=True)
    server.serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
