"""Drives kafka-python."""

from collections import Counter
from functools import cached_property

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, OffsetAndMetadata
from kafka.admin import ConfigResource
from kafka.errors import KafkaError

from serve import describe, gather, paced, serve


class Driver:
    def __init__(self, bootstrap):
        self.bootstrap = bootstrap
        self.writer = None

    @cached_property
    def admin(self):
        return KafkaAdminClient(bootstrap_servers=self.bootstrap)

    def create(self, r):
        self.admin.create_topics({r["topic"]: {"num_partitions": r["partitions"], "configs": r.get("configs", {})}})

    def alter(self, r):
        result = self.admin.alter_configs([ConfigResource("topic", r["topic"], r["configs"])])["topic"][r["topic"]]
        if result != "OK":
            raise KafkaError(result)

    def grow(self, r):
        self.admin.create_partitions({r["topic"]: r["partitions"]})

    def delete(self, r):
        self.admin.delete_topics([r["topic"]])

    def delete_group(self, r):
        result = self.admin.delete_groups([r["group"]])[r["group"]]
        if result != "OK":
            raise KafkaError(result)

    def describe(self, r):
        configs = self.admin.describe_configs([ConfigResource("topic", r["topic"])])["topic"][r["topic"]]
        (topic,) = self.admin.describe_topics([r["topic"]])
        return {"partitions": len(topic["partitions"]), "retention": configs["retention.ms"]["value"]}

    def topics(self, r):
        return {"names": self.admin.list_topics()}

    def groups(self, r):
        return {"names": [group["group_id"] for group in self.admin.list_groups()]}

    def assigned(self, r):
        members = self.admin.describe_groups([r["group"]])[r["group"]]["members"]
        return {"names": [t["topic"] for m in members for t in m["member_assignment"]["assigned_partitions"]]}

    def offsets(self, r):
        sums = Counter()
        for at, committed in self.admin.list_group_offsets({r["group"]: None})[r["group"]].items():
            sums[at.topic] += committed.offset
        return {"offsets": sums}

    def producer(self, r):
        if self.writer:
            self.writer.close()
        self.writer = KafkaProducer(
            bootstrap_servers=self.bootstrap,
            acks={"0": 0, "1": 1, "all": -1}[r.get("acks", "all")],
            compression_type=None if r.get("codec", "none") == "none" else r["codec"],
            enable_idempotence=r.get("idempotent", False),
            transactional_id=r.get("transactionalId"),
        )
        if "transactionalId" in r:
            self.writer.init_transactions()

    def send(self, r):
        sent = []
        for record in paced(r):
            key = record["key"].encode() if "key" in record else None
            try:
                sent.append(self.writer.send(r["topic"], record["value"].encode(), key, partition=record.get("partition")))
            except KafkaError as error:
                sent.append(error)
        return {"errors": [self.outcome(result) for result in sent]}

    @staticmethod
    def outcome(result):
        try:
            if isinstance(result, KafkaError):
                raise result
            result.get(120)
            return ""
        except KafkaError as error:
            return describe(error)

    def begin(self, r):
        self.writer.begin_transaction()

    def send_offsets(self, r):
        positions = {at: OffsetAndMetadata(self.reader.position(at), "", -1) for at in self.reader.assignment()}
        self.writer.send_offsets_to_transaction(positions, self.reader.group_metadata())

    def commit(self, r):
        self.writer.commit_transaction()

    def abort(self, r):
        self.writer.abort_transaction()

    def join(self, r):
        self.reader = KafkaConsumer(
            r["topic"], bootstrap_servers=self.bootstrap, group_id=r["group"], auto_offset_reset="earliest",
            enable_auto_commit=False, isolation_level="read_committed",
        )
        self.commit_on_poll = "transactionalId" not in r

    def poll(self, r):
        reply = gather(r["count"], lambda: [m.value.decode() for ms in self.reader.poll(1000).values() for m in ms])
        if self.commit_on_poll:
            self.reader.commit()
        return reply

    def leave(self, r):
        self.reader.close()


serve(Driver)
