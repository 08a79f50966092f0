import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.ConnectionFactory;
import jakarta.jms.MessageProducer;
import jakarta.jms.Session;
import jakarta.jms.TextMessage;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.activemq.ActiveMQConnectionFactory;

/**
 * Sends messages with a broker's own Java client, in batches like detoast's, and prints the seconds that it took. The
 * arguments are "amqp" or "activemq", the port, the queue, and a file whose lines are a key, a tab and a body.
 */
public class BrokerClients {
  static void toRabbit(int port, String queue, List<String[]> messages) throws Exception {
    ConnectionFactory factory = new ConnectionFactory();
    factory.setHost("127.0.0.1");
    factory.setPort(port);
    try (var connection = factory.newConnection()) {
      Channel channel = connection.createChannel();
      channel.confirmSelect();
      int count = 0;
      for (String[] message : messages) {
        var properties = new AMQP.BasicProperties.Builder().deliveryMode(2).contentType("application/json");
        properties.messageId("message-" + count).headers(Map.of("key", message[0]));
        channel.basicPublish("detoast", queue, true, properties.build(), message[1].getBytes());
        if (++count % 10_000 == 0) channel.waitForConfirmsOrDie();
      }
      channel.waitForConfirmsOrDie();
    }
  }

  static void toActiveMq(int port, String queue, List<String[]> messages) throws Exception {
    try (var connection = new ActiveMQConnectionFactory("tcp://127.0.0.1:" + port).createConnection()) {
      Session session = connection.createSession(true, Session.SESSION_TRANSACTED);
      MessageProducer producer = session.createProducer(session.createQueue(queue));
      int count = 0, bytes = 0;
      for (String[] message : messages) {
        TextMessage text = session.createTextMessage(message[1]);
        text.setStringProperty("JMSXGroupID", message[0]);
        producer.send(text);
        bytes += message[1].length();
        if (++count < 500 && bytes < 512 << 10) continue;
        session.commit();
        count = bytes = 0;
      }
      session.commit();
    }
  }

  public static void main(String[] arguments) throws Exception {
    List<String[]> messages = Files.readAllLines(Path.of(arguments[3])).stream().map(line -> line.split("\t")).toList();
    int port = Integer.parseInt(arguments[1]);
    long began = 0;
    // The first quarter warms the JVM up.
    for (List<String[]> some : List.of(messages.subList(0, messages.size() / 4), messages)) {
      began = System.nanoTime();
      if (arguments[0].equals("amqp")) toRabbit(port, arguments[2], some);
      else toActiveMq(port, arguments[2], some);
    }
    System.out.println((System.nanoTime() - began) / 1e9);
  }
}
