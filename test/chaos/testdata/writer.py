"""A librdkafka producer. programs_test.go describes the arguments and the output."""

import itertools
import select
import sys

from confluent_kafka import Producer

bootstrap, stamp, partitions, *login = sys.argv[1:]
# By default librdkafka is not idempotent, and so may repeat a record with or without a gateway.
settings = {"bootstrap.servers": bootstrap, "enable.idempotence": True}
if login:
    settings |= {
        "security.protocol": "SASL_PLAINTEXT",
        "sasl.mechanism": "SCRAM-SHA-256",
        "sasl.username": login[0],
        "sasl.password": login[1],
    }
acked = 0


def delivered(failure, _message):
    global acked
    if failure:
        sys.exit(str(failure))
    acked += 1


producer = Producer(settings)
sequence = itertools.count()
while not select.select([sys.stdin], [], [], 0.1)[0]:
    for partition in range(int(partitions)):
        value = f"{stamp} {next(sequence)}"
        producer.produce("input", value, value, partition, on_delivery=delivered)
    producer.poll(0)
    print(acked)
producer.flush()
print(acked)
