"""Serves the end-to-end tests' mock of GitHub over the project in a folder, and prints its URL, name and token."""

import signal
import sys

from keystone_mocks import GITHUB_TOKEN, REPOSITORY, GitHub
from keystone_support import Project

with GitHub(Project(sys.argv[1])).running() as github:
    print(github.url, REPOSITORY, GITHUB_TOKEN, flush=True)
    signal.pause()
