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
from urllib.parse import urlencode

from websockets.exceptions import ConnectionClosed, InvalidMessage, InvalidStatus
from websockets.sync.client import connect


def follow(after: str, **filters: str) -> Iterator[dict[str, Any]]:
    """Every matching message after a cursor, once and in order, for ever."""
    url = re.sub("^http", "ws", os.environ.get("JOBTIDE_URL", "http://127.0.0.1:7520")).rstrip("/")
    token = os.environ.get("JOBTIDE_TOKEN")
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    while True:
        try:
            query = urlencode({"after": after, **filters})
            with connect(f"{url}/ws?{query}", additional_headers=headers, max_size=None) as socket:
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
    """The job's first verdict. A job that is not known yet is waited for too."""
    # A filter is a list of globs, so a backslash goes before whatever could mean something there.
    messages = follow("start", jid=re.sub(r"\W", r"\\\g<0>", jid))
    while True:
        message = next(messages)
        print(json.dumps(message), flush=True)
        if message["type"] == "finished":
            return str(message["status"])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    sys.exit(wait(sys.argv[1]) != "succeeded")
