"""Runs each properties file as a librdkafka client of the topic t, and prints its name and "ok" or the error's name."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

from confluent_kafka import Consumer, Producer


def settings(given):
    conf = {"bootstrap.servers": given["bootstrap"], "ssl.ca.location": given["ca"], "enable.metrics.push": False}
    if "keystore" in given:
        keystore = given["keystore"]
        return conf | {"security.protocol": "SSL", "ssl.certificate.location": keystore, "ssl.key.location": keystore}
    conf |= {"security.protocol": "SASL_SSL", "sasl.mechanism": given["mechanism"]}
    if given["mechanism"] == "OAUTHBEARER":
        return conf | {"oauth_cb": lambda _: (given["secret"], time.time() + 3600)}
    return conf | {"sasl.username": given["user"], "sasl.password": given["secret"]}


def outcome(given):
    name, results = given["name"], []
    producer = Producer(settings(given) | {"error_cb": results.append})
    producer.produce("t", name, on_delivery=lambda error, _: results.append(error))
    while not results:
        producer.poll(0.1)
    if results[0] is not None:
        print(name, results[0], file=sys.stderr)
        producer.purge()
        # In TLS 1.3 the alert comes after the handshake, and librdkafka files it under _TRANSPORT.
        return "alert" if "SSL alert" in results[0].str() else results[0].name()
    consumer = Consumer(settings(given) | {"group.id": name, "auto.offset.reset": "earliest"})
    consumer.subscribe(["t"])
    while (message := consumer.poll(1)) is None or message.value() != name.encode():
        pass
    consumer.close()
    return "ok"


def read(path):
    with open(path) as file:
        return dict(line.rstrip("\n").split("=", 1) for line in file)


clients = [read(path) for path in sys.argv[1:]]
with ThreadPoolExecutor(len(clients)) as pool:
    for given, result in zip(clients, pool.map(outcome, clients)):
        print(given["name"], result)
