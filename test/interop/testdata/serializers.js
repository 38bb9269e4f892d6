// Does with KafkaJS and Avro what serializers.py does.

const { SchemaRegistry, SchemaType } = require('@kafkajs/confluent-schema-registry')
const { Kafka, Partitioners, logLevel } = require('kafkajs')

const [owner, neighbour, receiver] = [2, 4, 6].map((i) => ({
  kafka: new Kafka({ brokers: [process.argv[i]], logLevel: logLevel.WARN, connectionTimeout: 30000 }),
  host: process.argv[i + 1],
}))

async function write({ kafka, host }, type, amount) {
  const registry = new SchemaRegistry({ host })
  const schema = JSON.stringify({ type: 'record', namespace: 'shop', name: 'Order', fields: [{ name: 'amount', type }] })
  const { id } = await registry.register({ type: SchemaType.AVRO, schema }, { subject: 'orders-value' })
  const producer = kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner })
  await producer.connect()
  for (const value of [await registry.encode(id, { amount }), 'no schema']) {
    await producer.send({ topic: 'orders', messages: [{ value }] }).catch((error) => console.log((error.cause ?? error).type))
  }
  await producer.disconnect()
}

async function read({ kafka, host }, topic) {
  const consumer = kafka.consumer({ groupId: 'g', maxWaitTimeInMs: 100 })
  await consumer.subscribe({ topic, fromBeginning: true })
  const { message } = await new Promise((eachMessage, reject) => consumer.run({ eachMessage }).catch(reject))
  console.log(JSON.stringify(await new SchemaRegistry({ host }).decode(message.value)))
  await consumer.disconnect()
}

async function main() {
  await write(owner, 'int', 7)
  await write(neighbour, 'string', 'seven')
  await read(owner, 'orders')
  await read(neighbour, 'orders')
  await read(receiver, 'sales')
}

main()
