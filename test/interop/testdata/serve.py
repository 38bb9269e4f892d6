"""The request loop of the Python drivers. driver_test.go describes the requests and replies."""

import json
import sys
import time


def serve(driver_class):
    driver = driver_class(sys.argv[1])
    for line in sys.stdin:
        request = json.loads(line)
        try:
            reply = getattr(driver, request["op"])(request) or {}
        except Exception as error:
            reply = {"error": describe(error)}
        print(json.dumps(reply))


def describe(error):
    return f"{type(error).__name__}: {error}"


def paced(request):
    """Yields the request's records, pausing after each chunk."""
    for sent, record in enumerate(request["records"], 1):
        yield record
        if "chunk" in request and sent % request["chunk"] == 0:
            time.sleep(request.get("pauseMs", 0) / 1000)


def gather(count, poll):
    """Calls poll until it has given count values."""
    values, end = [], time.monotonic() + 120
    while len(values) < count:
        if time.monotonic() > end:
            raise TimeoutError(f"read {len(values)} of {count}")
        values += poll()
    return {"values": values}
