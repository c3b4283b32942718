#!/usr/bin/env python3
"""Prints a job's events, one JSON object a line, and exits 0 if it succeeded. A lost connection is resumed.

pip install websockets
JOBTIDE_URL=http://127.0.0.1:7520 JOBTIDE_TOKEN=... wait.py JID
"""

import json
import os
import re
import sys
import time
from collections.abc import Iterator
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote, urlencode
from urllib.request import Request, urlopen

from websockets.exceptions import ConnectionClosed, InvalidMessage, InvalidStatus
from websockets.sync.client import connect

SERVER = os.environ.get("JOBTIDE_URL", "http://127.0.0.1:7520").rstrip("/")
HEADERS = {"Authorization": "Bearer " + os.environ.get("JOBTIDE_TOKEN", "")}


def follow(after: str, **filters: str) -> Iterator[dict[str, Any]]:
    """Every matching message after a cursor, once and in order, for ever."""
    url = re.sub("^http", "ws", SERVER)
    while True:
        try:
            query = urlencode({"after": after, **filters})
            with connect(f"{url}/ws?{query}", additional_headers=HEADERS, max_size=None) as socket:
                for text in socket:
                    message = json.loads(text)
                    after = message["id"]
                    yield message
        except InvalidStatus as refusal:
            if refusal.response.status_code < 500:
                sys.exit(refusal.response.body.decode() or str(refusal))
        except (OSError, ConnectionClosed, InvalidMessage) as error:
            print(f"{error}; trying again", file=sys.stderr)
        time.sleep(1)


def wait(jid: str) -> str:
    """The job's verdict."""
    try:
        with urlopen(Request(f"{SERVER}/api/v1/jobs/{quote(jid, safe='')}?wait=0", headers=HEADERS)) as answer:
            job = json.load(answer)
    except HTTPError as refusal:
        sys.exit(refusal.read().decode())
    # An earlier `finished` was revised by a late return, and is not the end.
    end = job["seq"] + 1 if job["status"] == "running" else job["finished_seq"]
    # A filter is a list of globs, so a backslash goes before whatever could mean something there.
    messages = follow("start", jid=re.sub(r"\W", r"\\\g<0>", jid))
    while True:
        message = next(messages)
        print(json.dumps(message), flush=True)
        if message["type"] == "finished" and message["seq"] >= end:
            return str(message["status"])
        if message["type"] == "heartbeat" and job["status"] != "running":
            return str(job["status"])  # Its events are no longer kept.


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(wait(sys.argv[1]) != "succeeded")
