"""Follows the events with one library, as its documentation shows, and prints each as one line of ASCII.

Usage: read.py requests|httpx|websockets URL
"""

import json
import sys
import time

import httpx
import requests
import websockets
from websockets.sync.client import connect

library, url = sys.argv[1:]


def data(lines):
    return (line.removeprefix("data: ") for line in lines if line.startswith("data: "))


def with_requests(cursor):
    with requests.get(f"{url}/events", params={"after": cursor}, stream=True, timeout=60) as response:
        yield from data(response.iter_lines(decode_unicode=True))


def with_httpx(cursor):
    with httpx.stream("GET", f"{url}/events", params={"after": cursor}, timeout=60) as response:
        yield from data(response.iter_lines())


def with_websockets(cursor):
    with connect(f"{url.replace('http', 'ws', 1)}/ws?after={cursor}") as socket:
        yield from socket


follow = {"requests": with_requests, "httpx": with_httpx, "websockets": with_websockets}[library]
cursor = "start"
for _ in range(900):
    try:
        for message in follow(cursor):
            event = json.loads(message)
            cursor = event["id"]
            print(json.dumps(event), flush=True)
    except (OSError, httpx.TransportError, websockets.WebSocketException):
        pass
    time.sleep(0.1)
