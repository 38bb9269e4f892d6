// Drives KafkaJS. driver_test.go describes the requests and replies.

const { createInterface } = require('node:readline')
const { setTimeout: sleep } = require('node:timers/promises')
const zstd = require('@bokuweb/zstd-wasm')
const { AssignerProtocol, CompressionCodecs, CompressionTypes, ConfigResourceTypes, Kafka, Partitioners, logLevel } = require('kafkajs')
const lz4 = require('lz4-napi')
const snappy = require('snappyjs')

const { None, GZIP, Snappy, LZ4, ZSTD } = CompressionTypes
const codecs = { none: None, gzip: GZIP, snappy: Snappy, lz4: LZ4, zstd: ZSTD }
for (const [type, compress, decompress] of [
  [Snappy, snappy.compress, snappy.uncompress],
  [LZ4, lz4.compressFrame, lz4.decompressFrame],
  [ZSTD, zstd.compress, zstd.decompress],
]) {
  CompressionCodecs[type] = () => ({
    compress: async (encoder) => Buffer.from(await compress(encoder.buffer)),
    decompress: async (bytes) => Buffer.from(await decompress(bytes)),
  })
}

// The standard output carries the replies, and KafkaJS logs errors and warnings to the standard error.
const kafka = new Kafka({ brokers: [process.argv[2]], logLevel: logLevel.WARN, connectionTimeout: 30000 })
const admin = kafka.admin()
let producer, sendOptions, serial, transaction, consumer, reading

const describe = (error) =>
  [`${error.type ?? error.name}: ${error.message}`, ...[error.cause, ...(error.errors ?? [])].filter(Boolean).map(describe)].join(' <- ')
const entries = (configs = {}) => Object.entries(configs).map(([name, value]) => ({ name, value }))
const positions = () => [...reading.positions].map(([partition, offset]) => ({ topic: reading.topic, partition, offset }))

const handlers = {
  async create({ topic, partitions, configs }) {
    await admin.createTopics({ waitForLeaders: false, topics: [{ topic, numPartitions: partitions, configEntries: entries(configs) }] })
  },
  async alter({ topic, configs }) {
    await admin.alterConfigs({ resources: [{ type: ConfigResourceTypes.TOPIC, name: topic, configEntries: entries(configs) }] })
  },
  async grow({ topic, partitions }) {
    await admin.createPartitions({ topicPartitions: [{ topic, count: partitions }] })
  },
  async delete({ topic }) {
    await admin.deleteTopics({ topics: [topic] })
  },
  async delete_group({ group }) {
    await admin.deleteGroups([group])
  },
  async describe({ topic }) {
    const resource = { type: ConfigResourceTypes.TOPIC, name: topic, configNames: ['retention.ms'] }
    const { resources } = await admin.describeConfigs({ resources: [resource] })
    const { topics } = await admin.fetchTopicMetadata()
    return { partitions: topics.find((t) => t.name === topic).partitions.length, retention: resources[0].configEntries[0].configValue }
  },
  topics: async () => ({ names: await admin.listTopics() }),
  groups: async () => ({ names: (await admin.listGroups()).groups.map((g) => g.groupId) }),
  async assigned({ group }) {
    const { members } = (await admin.describeGroups([group])).groups[0]
    return { names: members.flatMap((m) => Object.keys(AssignerProtocol.MemberAssignment.decode(m.memberAssignment).assignment)) }
  },
  async offsets({ group }) {
    const topics = await admin.fetchOffsets({ groupId: group })
    return { offsets: Object.fromEntries(topics.map((t) => [t.topic, t.partitions.reduce((sum, p) => sum + Number(p.offset), 0)])) }
  },

  async producer({ acks = 'all', codec = 'none', idempotent, transactionalId, configs }) {
    await producer?.disconnect()
    serial = configs?.sends === 'serial'
    sendOptions = { acks: acks === 'all' ? -1 : Number(acks), compression: codecs[codec] }
    producer = kafka.producer({ idempotent, transactionalId, createPartitioner: Partitioners.DefaultPartitioner })
    await producer.connect()
  },
  async send({ topic, records, chunk = records.length, pauseMs }) {
    const sent = []
    for (let i = 0; i < records.length; i += chunk) {
      const messages = records.slice(i, i + chunk)
      const outcome = (transaction ?? producer).send({ topic, messages, ...sendOptions }).then(() => '', describe)
      sent.push(...messages.map(() => outcome))
      if (serial) await outcome
      await sleep(pauseMs)
    }
    return { errors: await Promise.all(sent) }
  },
  async begin() {
    transaction = await producer.transaction()
  },
  async send_offsets() {
    await transaction.sendOffsets({ consumerGroupId: reading.group, topics: [{ topic: reading.topic, partitions: positions() }] })
  },
  async commit() {
    await transaction.commit()
    transaction = undefined
  },
  async abort() {
    await transaction.abort()
    transaction = undefined
  },

  async join({ topic, group, transactionalId }) {
    const state = (reading = { topic, group, commitOnPoll: !transactionalId, values: [], positions: new Map() })
    consumer = kafka.consumer({ groupId: group, maxWaitTimeInMs: 500 })
    consumer.on(consumer.events.CRASH, ({ payload }) => (state.crash = payload.error))
    await consumer.subscribe({ topics: [topic], fromBeginning: true })
    await consumer.run({
      autoCommit: false,
      async eachMessage({ partition, message }) {
        state.values.push(message.value.toString())
        state.positions.set(partition, String(Number(message.offset) + 1))
      },
    })
  },
  async poll({ count }) {
    for (const end = Date.now() + 120000; reading.values.length < count; await sleep(20)) {
      if (reading.crash) throw reading.crash
      if (Date.now() > end) throw new Error(`read ${reading.values.length} of ${count}`)
    }
    const values = reading.values.splice(0)
    if (reading.commitOnPoll) await consumer.commitOffsets(positions())
    return { values }
  },
  leave: () => consumer.disconnect(),
}

async function main() {
  await zstd.init()
  await admin.connect()
  for await (const line of createInterface({ input: process.stdin })) {
    const request = JSON.parse(line)
    const reply = await handlers[request.op](request).catch((error) => ({ error: describe(error) }))
    console.log(JSON.stringify(reply ?? {}))
  }
  process.exit(0)
}

main()
