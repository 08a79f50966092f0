import java.io.File;
import java.util.List;
import org.apache.activemq.broker.BrokerPlugin;
import org.apache.activemq.broker.BrokerService;
import org.apache.activemq.filter.DestinationMapEntry;
import org.apache.activemq.security.AuthenticationUser;
import org.apache.activemq.security.AuthorizationEntry;
import org.apache.activemq.security.AuthorizationPlugin;
import org.apache.activemq.security.DefaultAuthorizationMap;
import org.apache.activemq.security.SimpleAuthenticationPlugin;
import org.apache.activemq.security.TempDestinationAuthorizationEntry;
import org.apache.activemq.store.kahadb.KahaDBPersistenceAdapter;

/**
 * An ActiveMQ broker for tests. Its arguments are a folder, the ports for AMQP and for STOMP, and perhaps one for AMQP
 * over TLS with a PKCS 12 store whose password is "secret", and whose certificate a client must show too. The port for STOMP takes OpenWire too, and AMQP
 * with the default settings.
 *
 * <p>It takes messages of up to 4 MiB. A client without a login may do anything. The user "writer", with the password
 * "s3cret/@", may write only to the queues under "allowed".
 */
public class ActiveMqBroker {
  static AuthorizationEntry rights(boolean isQueue, String name, String groups) throws Exception {
    AuthorizationEntry entry = new AuthorizationEntry();
    if (isQueue) entry.setQueue(name);
    else entry.setTopic(name);
    return allow(entry, groups);
  }

  static <T extends AuthorizationEntry> T allow(T entry, String groups) throws Exception {
    entry.setRead(groups);
    entry.setWrite(groups);
    entry.setAdmin(groups);
    return entry;
  }

  static BrokerPlugin[] security() throws Exception {
    SimpleAuthenticationPlugin logins =
        new SimpleAuthenticationPlugin(List.of(new AuthenticationUser("writer", "s3cret/@", "writers")));
    logins.setAnonymousAccessAllowed(true);
    List<DestinationMapEntry> entries =
        List.of(rights(true, ">", "anonymous"), rights(false, ">", "anonymous"), rights(true, "allowed.>", "writers"));
    DefaultAuthorizationMap map = new DefaultAuthorizationMap(entries);
    TempDestinationAuthorizationEntry temporary = new TempDestinationAuthorizationEntry();
    map.setTempDestinationAuthorizationEntry(allow(temporary, "anonymous"));
    return new BrokerPlugin[] {logins, new AuthorizationPlugin(map)};
  }

  public static void main(String[] arguments) throws Exception {
    KahaDBPersistenceAdapter store = new KahaDBPersistenceAdapter();
    store.setDirectory(new File(arguments[0], "data"));
    BrokerService broker = new BrokerService();
    broker.setDataDirectory(arguments[0]);
    broker.setPersistenceAdapter(store);
    broker.setUseJmx(false);
    broker.setAdvisorySupport(false);
    broker.setPlugins(security());
    broker.getSystemUsage().getMemoryUsage().setLimit(400L << 20);
    String settings = "?transport.transformer=jms&wireFormat.maxFrameSize=4194304";
    broker.addConnector("amqp://127.0.0.1:" + arguments[1] + settings);
    broker.addConnector("auto://127.0.0.1:" + arguments[2]);
    if (arguments.length > 3) {
      System.setProperty("javax.net.ssl.keyStore", arguments[4]);
      System.setProperty("javax.net.ssl.keyStorePassword", "secret");
      System.setProperty("javax.net.ssl.trustStore", arguments[4]);
      System.setProperty("javax.net.ssl.trustStorePassword", "secret");
      broker.addConnector("amqp+ssl://127.0.0.1:" + arguments[3] + settings + "&needClientAuth=true");
    }
    broker.start();
    System.out.println("The broker is ready");
    broker.waitUntilStopped();
  }
}
