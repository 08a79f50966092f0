import java.util.Map;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** The limits of a small hosted cluster, and a ban on names with "forbidden" in them. */
public class HostedPolicy implements CreateTopicPolicy {
  public void validate(RequestMetadata request) {
    Map<String, String> settings = request.configs();
    if (request.topic().startsWith("__")) return;
    refuseIf(request.topic().contains("forbidden"), "that name is reserved");
    refuseIf(Long.parseLong(settings.getOrDefault("max.message.bytes", "0")) > 8 << 20, "records are too large");
    refuseIf(Long.parseLong(settings.getOrDefault("segment.bytes", "52428800")) < 50 << 20, "segments are too small");
    refuseIf(settings.containsKey("min.compaction.lag.ms"), "min.compaction.lag.ms may not be set");
  }

  private static void refuseIf(boolean condition, String why) {
    if (condition) throw new PolicyViolationException(why);
  }

  public void configure(Map<String, ?> settings) {}

  public void close() {}
}
