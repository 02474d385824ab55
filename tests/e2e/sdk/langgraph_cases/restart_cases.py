"""A paused graph outlives both its process and the gateway's."""

import json
import os
import subprocess
import sys

import approval
from harness import output, token_of


def test_another_process_resumes_after_the_gateway_is_killed(gateway):
    def run(*answer):
        environment = os.environ | {"KSLATE_SERVER": gateway.url, "KSLATE_APIKEY": token_of("agent/a")}
        command = [sys.executable, approval.__file__, *answer]
        return json.loads(output(subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)))

    assert run() == [["draft"], ["may it ship?"]]
    gateway.kill()
    gateway.start()
    assert run("yes") == [["draft", "yes", "ship"], []]
