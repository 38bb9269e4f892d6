"""Drives librdkafka through confluent-kafka."""

from collections import Counter
from functools import cached_property

from confluent_kafka import Consumer, ConsumerGroupTopicPartitions, KafkaException, Producer
from confluent_kafka.admin import (
    AclBinding, AclBindingFilter, AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource, NewPartitions, NewTopic,
)

from serve import describe, gather, paced, serve

TIMEOUT = 120


def only(futures):
    (future,) = futures.values()
    return future.result(TIMEOUT)


class Driver:
    def __init__(self, bootstrap):
        self.settings = {"bootstrap.servers": bootstrap}

    @cached_property
    def admin(self):
        return AdminClient(self.settings)

    def create(self, r):
        only(self.admin.create_topics([NewTopic(r["topic"], r["partitions"], config=r.get("configs", {}))]))

    def alter(self, r):
        entries = [ConfigEntry(k, v, incremental_operation=AlterConfigOpType.SET) for k, v in r["configs"].items()]
        only(self.admin.incremental_alter_configs([ConfigResource("topic", r["topic"], incremental_configs=entries)]))

    def grow(self, r):
        only(self.admin.create_partitions([NewPartitions(r["topic"], r["partitions"])]))

    def delete(self, r):
        only(self.admin.delete_topics([r["topic"]]))

    def delete_group(self, r):
        only(self.admin.delete_consumer_groups([r["group"]]))

    def allow(self, r):
        only(self.admin.create_acls([AclBinding("topic", r["topic"], "literal", "User:app", "*", "read", "allow")]))

    def disallow(self, r):
        only(self.admin.delete_acls([AclBindingFilter("topic", r["topic"], "match", None, None, "any", "any")]))

    def acls(self, r):
        acls = self.admin.describe_acls(AclBindingFilter("any", None, "any", None, None, "any", "any")).result(TIMEOUT)
        return {"names": [acl.name for acl in acls]}

    def describe(self, r):
        configs = only(self.admin.describe_configs([ConfigResource("topic", r["topic"])]))
        topic = self.admin.list_topics(timeout=TIMEOUT).topics[r["topic"]]
        return {"partitions": len(topic.partitions), "retention": configs["retention.ms"].value}

    def topics(self, r):
        return {"names": list(self.admin.list_topics(timeout=TIMEOUT).topics)}

    def groups(self, r):
        return {"names": [g.group_id for g in self.admin.list_consumer_groups().result(TIMEOUT).valid]}

    def assigned(self, r):
        members = only(self.admin.describe_consumer_groups([r["group"]])).members
        return {"names": [p.topic for m in members for p in m.assignment.topic_partitions]}

    def offsets(self, r):
        sums = Counter()
        for p in only(self.admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(r["group"])])).topic_partitions:
            sums[p.topic] += p.offset
        return {"offsets": sums}

    def producer(self, r):
        settings = self.settings | r.get("configs", {}) | {
            "acks": r.get("acks", "all"),
            "compression.type": r.get("codec", "none"),
            "enable.idempotence": r.get("idempotent", False),
        }
        if "transactionalId" in r:
            settings["transactional.id"] = r["transactionalId"]
        self.writer = Producer(settings)
        if "transactionalId" in r:
            self.writer.init_transactions(TIMEOUT)

    def send(self, r):
        errors = ["no delivery report"] * len(r["records"])
        for i, record in enumerate(paced(r)):
            def report(error, _, i=i):
                errors[i] = str(error or "")
            try:
                self.writer.produce(r["topic"], record["value"], record.get("key"), record.get("partition", -1), report)
            except KafkaException as error:
                errors[i] = describe(error)
        self.writer.flush(TIMEOUT)
        return {"errors": errors}

    def begin(self, r):
        self.writer.begin_transaction()

    def send_offsets(self, r):
        positions = [p for p in self.reader.position(self.reader.assignment()) if p.offset >= 0]
        self.writer.send_offsets_to_transaction(positions, self.reader.consumer_group_metadata(), TIMEOUT)

    def commit(self, r):
        self.writer.commit_transaction(TIMEOUT)

    def abort(self, r):
        self.writer.abort_transaction(TIMEOUT)

    def join(self, r):
        self.reader = Consumer(self.settings | r.get("configs", {}) | {
            "group.id": r["group"],
            "group.protocol": r.get("protocol", "classic"),
            "auto.offset.reset": "earliest",
            "enable.auto.commit": False,
        })
        self.commit_on_poll = "transactionalId" not in r
        self.reader.subscribe([r.get("regex") or r["topic"]])

    def poll(self, r):
        def some():
            messages = self.reader.consume(1000, 0.1)
            for message in messages:
                if message.error():
                    raise KafkaException(message.error())
            return [message.value().decode() for message in messages]

        reply = gather(r["count"], some)
        if self.commit_on_poll:
            self.reader.commit(asynchronous=False)
        return reply

    def leave(self, r):
        self.reader.close()


serve(Driver)
