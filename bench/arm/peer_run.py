"""Runs under qemu. `peer_run.py PEER FOLDER REPORT` checks a peer's first run, and puts markers round its second."""

import json
import os
import sys
from pathlib import Path

import runtimes
from accuracy import is_right
from workloads import Workload


def run(peer: type[runtimes.Peer], workload: Workload) -> str:
    """Returns why the run does not count, if it does not."""
    try:
        runtime = peer(workload, threads=1)
    except runtimes.UnreadableModel as error:
        return f"cannot read it: {error}"
    if not is_right(runtime, workload, defaults=False):
        return "gives wrong outputs"
    os.getppid()
    runtime.run()
    os.getppid()
    return ""


def main(name: str, folder: str, report: str) -> None:
    peer = runtimes.PEERS[name]
    Path(report).write_text(json.dumps({"version": peer.version(), "problem": run(peer, Workload(Path(folder)))}))


if __name__ == "__main__":
    main(*sys.argv[1:])
