import java.io.FileReader;
import java.time.Duration;
import java.util.*;
import javax.security.auth.callback.Callback;
import javax.security.auth.login.AppConfigurationEntry;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.oauthbearer.*;
import org.apache.kafka.common.serialization.*;

/** Runs each properties file as a client of the topic t, and prints its name and "ok" or the exception's class. */
public class Logins {
    public static void main(String[] files) throws Exception {
        List<Thread> threads = new ArrayList<>();
        for (String file : files) {
            Properties given = new Properties();
            given.load(new FileReader(file));
            Thread thread = new Thread(() -> System.out.println(given.getProperty("name") + " " + outcome(given)));
            thread.start();
            threads.add(thread);
        }
        for (Thread thread : threads) thread.join();
    }

    static String outcome(Properties given) {
        try {
            return given.containsKey("seconds") ? produceSteadily(given) : roundTrip(given);
        } catch (Exception e) {
            e.printStackTrace();
            return (e instanceof java.util.concurrent.ExecutionException ? e.getCause() : e).getClass().getSimpleName();
        }
    }

    static String roundTrip(Properties given) throws Exception {
        String name = given.getProperty("name");
        try (var producer = new KafkaProducer<>(settings(given), new StringSerializer(), new StringSerializer())) {
            producer.send(new ProducerRecord<>("t", name)).get();
        }
        try (var consumer = new KafkaConsumer<>(settings(given), new StringDeserializer(), new StringDeserializer())) {
            consumer.subscribe(List.of("t"));
            while (true) {
                for (var record : consumer.poll(Duration.ofSeconds(1))) {
                    if (record.value().equals(name)) return "ok";
                }
            }
        }
    }

    /** Writes NAME-0, NAME-1 and so on, ten a second, and fails if a connection closes meanwhile. */
    static String produceSteadily(Properties given) throws Exception {
        try (var producer = new KafkaProducer<>(settings(given), new StringSerializer(), new StringSerializer())) {
            double closed = 0;
            for (int i = 0; i < 10 * Integer.parseInt(given.getProperty("seconds")); i++) {
                producer.send(new ProducerRecord<>("t", given.getProperty("name") + "-" + i)).get();
                if (i == 0) closed = metric(producer, "connection-close-total");
                Thread.sleep(100);
            }
            if (metric(producer, "connection-close-total") > closed) return "reconnected";
            return metric(producer, "successful-reauthentication-total") >= 4 ? "ok" : "too-few-logins";
        }
    }

    static double metric(Producer<?, ?> producer, String name) {
        return producer.metrics().entrySet().stream().filter(m -> m.getKey().name().equals(name))
            .mapToDouble(m -> (Double) m.getValue().metricValue()).sum();
    }

    static Properties settings(Properties given) {
        Properties p = new Properties();
        p.put("bootstrap.servers", given.get("bootstrap"));
        p.put("group.id", given.get("name"));
        p.put("auto.offset.reset", "earliest");
        p.put("enable.metrics.push", "false");
        p.put("ssl.truststore.type", "PEM");
        p.put("ssl.truststore.location", given.get("ca"));
        if (given.containsKey("keystore")) {
            p.put("security.protocol", "SSL");
            p.put("ssl.keystore.type", "PEM");
            p.put("ssl.keystore.location", given.get("keystore"));
            return p;
        }
        String mechanism = given.getProperty("mechanism");
        String module = switch (mechanism) {
            case "PLAIN" -> "plain.PlainLoginModule";
            case "OAUTHBEARER" -> "oauthbearer.OAuthBearerLoginModule";
            default -> "scram.ScramLoginModule";
        };
        p.put("security.protocol", "SASL_SSL");
        p.put("sasl.mechanism", mechanism);
        p.put("sasl.jaas.config", String.format("org.apache.kafka.common.security.%s required username=\"%s\" password=\"%s\";",
            module, given.get("user"), given.get("secret")));
        if (mechanism.equals("OAUTHBEARER")) p.put("sasl.login.callback.handler.class", GivenToken.class.getName());
        return p;
    }

    /** Presents the password as the token, and takes it for fresh whatever it says. */
    public static class GivenToken implements AuthenticateCallbackHandler {
        record Token(String value, Set<String> scope, long lifetimeMs, String principalName, Long startTimeMs) implements OAuthBearerToken {}

        private Token token;

        public void configure(Map<String, ?> configs, String mechanism, List<AppConfigurationEntry> jaas) {
            Map<String, ?> options = jaas.get(0).getOptions();
            long now = System.currentTimeMillis();
            token = new Token((String) options.get("password"), Set.of(), now + 3_600_000, (String) options.get("username"), now);
        }

        public void handle(Callback[] callbacks) {
            for (Callback callback : callbacks) {
                if (callback instanceof OAuthBearerTokenCallback asked) asked.token(token);
            }
        }

        public void close() {}
    }
}
