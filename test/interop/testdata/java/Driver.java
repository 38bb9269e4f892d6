import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Drives the Java client. driver_test.go describes the requests and replies. */
public class Driver {
    static final Duration POLL = Duration.ofMillis(100);
    static final long PATIENCE_MS = 120_000;

    final String bootstrap;
    final Map<TopicPartition, OffsetAndMetadata> positions = new HashMap<>();
    Admin admin;
    KafkaProducer<String, String> producer;
    KafkaConsumer<String, String> consumer;
    KafkaShareConsumer<String, String> shareConsumer;
    boolean commitOnPoll;

    Driver(String bootstrap) {
        this.bootstrap = bootstrap;
    }

    public static void main(String[] args) throws Exception {
        var driver = new Driver(args[0]);
        var json = new ObjectMapper();
        var input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            Map<String, ?> reply;
            try {
                reply = driver.handle(json.readTree(line));
            } catch (Exception e) {
                reply = Map.of("error", causes(e));
            }
            System.out.println(json.writeValueAsString(reply));
        }
        System.exit(0);
    }

    static String causes(Throwable e) {
        return e.getCause() == null ? e.toString() : e + " <- " + causes(e.getCause());
    }

    Map<String, ?> handle(JsonNode r) throws Exception {
        String topic = r.path("topic").asText(), group = r.path("group").asText();
        int partitions = r.path("partitions").asInt();
        var resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
        switch (r.get("op").asText()) {
            case "create" -> admin().createTopics(List.of(
                new NewTopic(topic, Optional.of(partitions), Optional.empty()).configs(configs(r)))).all().get();
            case "alter" -> {
                var edits = new ArrayList<AlterConfigOp>();
                configs(r).forEach((key, value) -> edits.add(new AlterConfigOp(new ConfigEntry(key, value), AlterConfigOp.OpType.SET)));
                r.path("unset").forEach(key -> edits.add(new AlterConfigOp(new ConfigEntry(key.asText(), null), AlterConfigOp.OpType.DELETE)));
                admin().incrementalAlterConfigs(Map.of(resource, edits)).all().get();
            }
            case "configs" -> {
                Map<String, String> set = new HashMap<>(), effective = new HashMap<>();
                for (var entry : admin().describeConfigs(List.of(resource)).all().get().get(resource).entries()) {
                    effective.put(entry.name(), entry.value());
                    if (entry.source() == ConfigEntry.ConfigSource.DYNAMIC_TOPIC_CONFIG) set.put(entry.name(), entry.value());
                }
                return Map.of("set", set, "effective", effective);
            }
            case "grow" -> admin().createPartitions(Map.of(topic, NewPartitions.increaseTo(partitions))).all().get();
            case "delete" -> admin().deleteTopics(List.of(topic)).all().get();
            case "delete_group" -> admin().deleteConsumerGroups(List.of(group)).all().get();
            case "describe" -> {
                return Map.of(
                    "partitions", admin().describeTopics(List.of(topic)).allTopicNames().get().get(topic).partitions().size(),
                    "retention", admin().describeConfigs(List.of(resource)).all().get().get(resource).get("retention.ms").value());
            }
            case "topics" -> {
                return Map.of("names", admin().listTopics(new ListTopicsOptions().listInternal(true)).names().get());
            }
            case "groups" -> {
                return Map.of("names", admin().listGroups().all().get().stream().map(GroupListing::groupId).toList());
            }
            case "assigned" -> {
                return Map.of("names", admin().describeConsumerGroups(List.of(group)).all().get().get(group).members().stream()
                    .flatMap(m -> m.assignment().topicPartitions().stream()).map(TopicPartition::topic).toList());
            }
            case "offsets" -> {
                var sums = new HashMap<String, Long>();
                admin().listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata().get()
                    .forEach((at, committed) -> sums.merge(at.topic(), committed.offset(), Long::sum));
                return Map.of("offsets", sums);
            }
            case "producer" -> openProducer(r);
            case "send" -> {
                return Map.of("errors", send(r));
            }
            case "begin" -> producer.beginTransaction();
            case "send_offsets" -> producer.sendOffsetsToTransaction(positions, consumer.groupMetadata());
            case "commit" -> producer.commitTransaction();
            case "abort" -> producer.abortTransaction();
            case "join" -> join(r);
            case "poll" -> {
                return Map.of("values", poll(r.get("count").asInt()));
            }
            case "leave" -> leave();
            default -> throw new IllegalArgumentException("unknown request " + r);
        }
        return Map.of();
    }

    static Map<String, String> configs(JsonNode r) {
        var configs = new HashMap<String, String>();
        r.path("configs").properties().forEach(e -> configs.put(e.getKey(), e.getValue().asText()));
        return configs;
    }

    Map<String, Object> settings() {
        return new HashMap<>(Map.of("bootstrap.servers", bootstrap));
    }

    Admin admin() {
        if (admin == null) admin = Admin.create(settings());
        return admin;
    }

    void openProducer(JsonNode r) {
        if (producer != null) producer.close();
        var settings = settings();
        settings.put("acks", r.path("acks").asText("all"));
        settings.put("compression.type", r.path("codec").asText("none"));
        settings.put("enable.idempotence", r.path("idempotent").asBoolean());
        if (r.has("transactionalId")) settings.put("transactional.id", r.get("transactionalId").asText());
        settings.putAll(configs(r));
        producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
        if (r.has("transactionalId")) producer.initTransactions();
    }

    List<String> send(JsonNode r) throws InterruptedException {
        int chunk = r.path("chunk").asInt();
        var sent = new ArrayList<Future<RecordMetadata>>();
        for (JsonNode record : r.get("records")) {
            Integer partition = record.has("partition") ? record.get("partition").asInt() : null;
            try {
                sent.add(producer.send(new ProducerRecord<>(
                    r.get("topic").asText(), partition, record.path("key").textValue(), record.get("value").asText())));
            } catch (KafkaException e) {
                sent.add(java.util.concurrent.CompletableFuture.failedFuture(e));
            }
            if (chunk > 0 && sent.size() % chunk == 0) Thread.sleep(r.path("pauseMs").asInt());
        }
        var errors = new ArrayList<String>();
        for (var result : sent) {
            try {
                result.get();
                errors.add("");
            } catch (ExecutionException e) {
                errors.add(causes(e.getCause()));
            }
        }
        return errors;
    }

    void join(JsonNode r) {
        var settings = settings();
        settings.put("group.id", r.get("group").asText());
        String protocol = r.path("protocol").asText("classic");
        if (protocol.equals("share")) {
            settings.put("share.acknowledgement.mode", "explicit");
            shareConsumer = new KafkaShareConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
            shareConsumer.subscribe(List.of(r.get("topic").asText()));
            return;
        }
        settings.putAll(Map.of(
            "group.protocol", protocol, "auto.offset.reset", "earliest", "enable.auto.commit", false,
            "isolation.level", "read_committed"));
        settings.putAll(configs(r));
        consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
        commitOnPoll = !r.has("transactionalId");
        positions.clear();
        if (r.has("regex")) consumer.subscribe(new SubscriptionPattern(r.get("regex").asText()));
        else consumer.subscribe(List.of(r.get("topic").asText()));
    }

    List<String> poll(int count) {
        var values = new ArrayList<String>();
        for (long end = System.currentTimeMillis() + PATIENCE_MS; values.size() < count; ) {
            if (System.currentTimeMillis() > end) throw new IllegalStateException("read " + values.size() + " of " + count);
            for (var record : shareConsumer != null ? shareConsumer.poll(POLL) : consumer.poll(POLL)) {
                values.add(record.value());
                positions.put(new TopicPartition(record.topic(), record.partition()), new OffsetAndMetadata(record.offset() + 1));
                if (shareConsumer != null) shareConsumer.acknowledge(record, AcknowledgeType.ACCEPT);
            }
        }
        if (shareConsumer != null) {
            shareConsumer.commitSync().values().forEach(failure -> failure.ifPresent(e -> { throw e; }));
        } else if (commitOnPoll) {
            consumer.commitSync(positions);
        }
        return values;
    }

    void leave() {
        if (shareConsumer != null) shareConsumer.close();
        else consumer.close();
        shareConsumer = null;
    }
}
