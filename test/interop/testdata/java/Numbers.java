import java.util.List;
import java.util.Map;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.connect.connector.Task;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.source.*;

/** A source connector that writes the numbers below "count" to "topic", going on from its stored offset. */
public class Numbers extends SourceConnector {
    private Map<String, String> settings;

    public String version() { return "1"; }
    public ConfigDef config() { return new ConfigDef(); }
    public Class<? extends Task> taskClass() { return Writer.class; }
    public List<Map<String, String>> taskConfigs(int maxTasks) { return List.of(settings); }
    public void start(Map<String, String> settings) { this.settings = settings; }
    public void stop() {}

    public static class Writer extends SourceTask {
        private static final Map<String, String> SOURCE = Map.of("source", "numbers");
        private String topic;
        private long next, count;

        public String version() { return "1"; }
        public void stop() {}

        public void start(Map<String, String> settings) {
            topic = settings.get("topic");
            count = Long.parseLong(settings.get("count"));
            Map<String, Object> stored = context.offsetStorageReader().offset(SOURCE);
            next = stored == null ? 0 : (Long) stored.get("next");
        }

        public List<SourceRecord> poll() throws InterruptedException {
            if (next >= count) {
                Thread.sleep(100);
                return null;
            }
            String value = "number-" + next++;
            return List.of(new SourceRecord(SOURCE, Map.of("next", next), topic, Schema.STRING_SCHEMA, value));
        }
    }
}
