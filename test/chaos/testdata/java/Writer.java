import java.util.HashMap;
import java.util.concurrent.atomic.AtomicLong;

import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** A Java producer with its default settings. programs_test.go describes the arguments and the output. */
public class Writer {
    public static void main(String[] args) throws Exception {
        var settings = new HashMap<String, Object>();
        settings.put("bootstrap.servers", args[0]);
        if (args.length > 3) {
            settings.put("security.protocol", "SASL_PLAINTEXT");
            settings.put("sasl.mechanism", "SCRAM-SHA-256");
            settings.put("sasl.jaas.config",
                "org.apache.kafka.common.security.scram.ScramLoginModule required username=\"%s\" password=\"%s\";"
                    .formatted(args[3], args[4]));
        }
        int partitions = Integer.parseInt(args[2]);
        var acked = new AtomicLong();
        try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
            for (int sequence = 0; System.in.available() == 0; Thread.sleep(100)) {
                for (int partition = 0; partition < partitions; partition++) {
                    String value = args[1] + " " + sequence++;
                    producer.send(new ProducerRecord<>("input", partition, value, value), (metadata, failure) -> {
                        if (failure != null) {
                            failure.printStackTrace();
                            Runtime.getRuntime().halt(1);
                        }
                        acked.incrementAndGet();
                    });
                }
                System.out.println(acked.get());
            }
        }
        System.out.println(acked.get());
    }
}
