import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.RocksDBConfigSetter;
import org.apache.kafka.streams.state.Stores;
import org.rocksdb.CompressionType;
import org.rocksdb.Options;

/**
 * What a user would write in place of relay, made fast: it splices bytes, decodes no value, and stores only the one
 * large column, and not for small rows. It knows nothing of redelivery or key changes.
 *
 * <p>Arguments: BROKERS APPLICATION_ID INPUT OUTPUT STATE_FOLDER COMMIT_INTERVAL_MS
 */
public final class Filler extends ContextualProcessor<Bytes, byte[], Bytes, byte[]> {
  private static final byte[] MARKER = "\"__debezium_unavailable_value\"".getBytes(StandardCharsets.UTF_8);
  private static final int SMALL_VALUE_BYTES = 480;
  private static final JsonFactory JSON = new JsonFactory();

  private KeyValueStore<Bytes, byte[]> store;

  public static final class Tuning implements RocksDBConfigSetter {
    @Override
    public void setConfig(String store, Options options, Map<String, Object> settings) {
      options.setCompressionType(CompressionType.LZ4_COMPRESSION);
      options.setEnableBlobFiles(true).setMinBlobSize(1024).setEnableBlobGarbageCollection(true);
    }

    @Override
    public void close(String store, Options options) {}
  }

  @Override
  public void init(ProcessorContext<Bytes, byte[]> context) {
    super.init(context);
    store = context.getStateStore("values");
  }

  @Override
  public void process(Record<Bytes, byte[]> record) {
    byte[] event = record.value();
    int[] span = event == null ? null : findBody(event);
    if (span == null) {
      store.delete(record.key());
    } else if (Arrays.equals(event, span[0], span[1], MARKER, 0, MARKER.length)) {
      byte[] value = store.get(record.key());
      if (value != null) record = record.withValue(splice(event, span, value));
    } else if (span[1] - span[0] >= SMALL_VALUE_BYTES) {
      store.put(record.key(), Arrays.copyOfRange(event, span[0], span[1]));
    }
    context().forward(record);
  }

  private static byte[] splice(byte[] event, int[] span, byte[] value) {
    byte[] filled = Arrays.copyOf(event, event.length - MARKER.length + value.length);
    System.arraycopy(value, 0, filled, span[0], value.length);
    System.arraycopy(event, span[1], filled, span[0] + value.length, event.length - span[1]);
    return filled;
  }

  /** Where the value of after.body begins and ends; null if there is none. It reads no further than that. */
  private static int[] findBody(byte[] event) {
    try (JsonParser parser = JSON.createParser(event)) {
      parser.nextToken();
      if (!enter(parser, "after") || parser.currentToken() != JsonToken.START_OBJECT || !enter(parser, "body")) return null;
      int start = (int) parser.currentTokenLocation().getByteOffset();
      boolean isLast = parser.nextToken() == JsonToken.END_OBJECT;
      return new int[] {start, (int) parser.currentTokenLocation().getByteOffset() - (isLast ? 0 : 1)};
    } catch (IOException error) {
      throw new UncheckedIOException(error);
    }
  }

  private static boolean enter(JsonParser parser, String member) throws IOException {
    for (String name; (name = parser.nextFieldName()) != null; parser.skipChildren()) {
      parser.nextToken();
      if (name.equals(member)) return true;
    }
    return false;
  }

  public static void main(String[] arguments) {
    Properties settings = new Properties();
    settings.put("bootstrap.servers", arguments[0]);
    settings.put("application.id", arguments[1]);
    settings.put("state.dir", arguments[4]);
    settings.put("commit.interval.ms", arguments[5]);
    settings.put("processing.guarantee", "exactly_once_v2");
    settings.put("default.key.serde", Serdes.BytesSerde.class);
    settings.put("default.value.serde", Serdes.ByteArraySerde.class);
    settings.put("rocksdb.config.setter", Tuning.class);
    settings.put("producer.compression.type", "lz4");
    settings.put("producer.batch.size", "524288");
    settings.put("producer.linger.ms", "20");
    settings.put("consumer.max.poll.records", "2000");

    Topology topology = new Topology().addSource("input", arguments[2]).addProcessor("fill", Filler::new, "input");
    topology.addStateStore(
        Stores.keyValueStoreBuilder(Stores.persistentKeyValueStore("values"), Serdes.Bytes(), Serdes.ByteArray()), "fill");
    new KafkaStreams(topology.addSink("output", arguments[3], "fill"), settings).start();
  }
}
