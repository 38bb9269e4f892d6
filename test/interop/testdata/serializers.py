"""Uses confluent-kafka's serializers for schemas_test.go, and prints each refusal and each order that it reads.

The arguments are a format, then the bootstrap address and registry URL of an owner, its neighbour and a receiver.
"""

import json
import sys

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.schema_registry import SchemaRegistryClient, header_schema_id_serializer
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONDeserializer, JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer, ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format

TIMEOUT = 120


def avro(registry, amount, conf=None):
    """Returns an order, its serializer, and a function that deserializes one."""
    kind = "int" if isinstance(amount, int) else "string"
    fields = [{"name": "amount", "type": kind}, {"name": "note", "type": "string"}]
    schema = json.dumps({"type": "record", "name": "Order", "fields": fields})
    order = {"amount": amount, "note": "the deserializer takes no payload under six bytes"}
    return order, AvroSerializer(registry, schema, conf=conf), AvroDeserializer(registry, from_dict=lambda o, _: {"amount": o["amount"]})


def avro_header(registry, amount):
    return avro(registry, amount, {"schema.id.serializer": header_schema_id_serializer, "auto.register.schemas": False})


def json_schema(registry, amount):
    kind = "integer" if isinstance(amount, int) else "string"
    schema = json.dumps({"title": "Order", "type": "object", "properties": {"amount": {"type": kind}}})
    return {"amount": amount}, JSONSerializer(schema, registry), JSONDeserializer(None, schema_registry_client=registry)


def protobuf(registry, amount):
    kind = "TYPE_INT32" if isinstance(amount, int) else "TYPE_STRING"
    pool = descriptor_pool.DescriptorPool()
    for file in (
        f"name: 'common/money.proto' message_type {{ name: 'Money' field {{ name: 'amount' number: 1 type: {kind} }} }}",
        "name: 'order.proto' dependency: 'common/money.proto' "
        "message_type { name: 'Order' field { name: 'price' number: 1 type: TYPE_MESSAGE type_name: '.Money' } }",
    ):
        pool.Add(text_format.Parse("syntax: 'proto3' " + file, descriptor_pb2.FileDescriptorProto()))
    order = message_factory.GetMessageClass(pool.FindMessageTypeByName("Order"))
    deserialize = ProtobufDeserializer(order, schema_registry_client=registry)
    return order(price={"amount": amount}), ProtobufSerializer(order, registry), lambda *a: {"amount": deserialize(*a).price.amount}


def write(bootstrap, url, amount):
    if serde is avro_header:  # srfake gives a GUID when a schema is looked up, and not when it is registered
        order, register, _ = avro(SchemaRegistryClient({"url": url}), amount)
        register(order, SerializationContext("orders", MessageField.VALUE))
    order, serialize, _ = serde(SchemaRegistryClient({"url": url}), amount)
    producer, headers = Producer({"bootstrap.servers": bootstrap}), []
    value = serialize(order, SerializationContext("orders", MessageField.VALUE, headers))
    for record in ({"value": value, "headers": headers}, {"value": b"no schema"}):
        producer.produce("orders", on_delivery=lambda error, _: error and print(error.name()), **record)
        producer.flush(TIMEOUT)


def read(bootstrap, url, amount, topic):
    _, _, deserialize = serde(SchemaRegistryClient({"url": url}), amount)
    consumer = Consumer({"bootstrap.servers": bootstrap, "group.id": "g", "enable.auto.commit": False})
    consumer.assign([TopicPartition(topic, 0, 0)])
    message = consumer.poll(TIMEOUT)
    order = deserialize(message.value(), SerializationContext(topic, MessageField.VALUE, message.headers()))
    print(json.dumps(order, separators=(",", ":")))
    consumer.close()


serde = {"avro": avro, "avro-header": avro_header, "json": json_schema, "protobuf": protobuf}[sys.argv[1]]
owner, neighbour, receiver = zip(sys.argv[2::2], sys.argv[3::2])
write(*owner, 7)
write(*neighbour, "seven")
read(*owner, 7, "orders")
read(*neighbour, "seven", "orders")
read(*receiver, 7, "sales")
