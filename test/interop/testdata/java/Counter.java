import java.time.Duration;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.*;
import org.apache.kafka.streams.kstream.*;

/**
 * Counts the values of words.input into words.counts, exactly once, on two instances with a standby each. Arguments:
 * bootstrap address, group protocol, state folder. A line on the standard input stops the first instance.
 */
public class Counter {
    public static void main(String[] args) throws Exception {
        KafkaStreams first = start(args, "first"), second = start(args, "second");
        while (!working(first) || !working(second)) Thread.sleep(100);
        System.out.println("both have tasks");
        System.in.read();
        first.close(CloseOptions.groupMembershipOperation(CloseOptions.GroupMembershipOperation.LEAVE_GROUP));
        System.out.println("first stopped");
        Thread.currentThread().join();
    }

    static boolean working(KafkaStreams instance) {
        return instance.state() == KafkaStreams.State.RUNNING
            && instance.metadataForLocalThreads().stream().anyMatch(thread -> !thread.activeTasks().isEmpty());
    }

    static KafkaStreams start(String[] args, String name) {
        var builder = new StreamsBuilder();
        var words = builder.<String, String>stream("words.input").groupBy((key, word) -> word);
        words.count().toStream().mapValues((word, count) -> word + "=" + count).to("words.counts");
        // A window store's changelog asks for compact,delete and a retention of its own.
        words.windowedBy(TimeWindows.ofSizeWithNoGrace(Duration.ofDays(10))).count();

        var settings = new Properties();
        settings.putAll(Map.of(
            "bootstrap.servers", args[0],
            "group.protocol", args[1],
            "state.dir", args[2] + "/" + name,
            "application.id", "counter",
            "processing.guarantee", "exactly_once_v2",
            "default.key.serde", Serdes.StringSerde.class,
            "default.value.serde", Serdes.StringSerde.class,
            "default.dsl.store", "in_memory",
            "producer.transaction.timeout.ms", 60_000));
        // Under the streams protocol these are the broker's to set.
        if (args[1].equals("classic")) {
            settings.putAll(Map.of(
                "num.standby.replicas", 1, "heartbeat.interval.ms", 300));
        }
        var instance = new KafkaStreams(builder.build(), settings);
        instance.setUncaughtExceptionHandler(e -> {
            e.printStackTrace();
            Runtime.getRuntime().halt(1);
            return null;
        });
        instance.start();
        return instance;
    }
}
