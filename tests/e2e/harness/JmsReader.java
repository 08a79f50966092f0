import jakarta.jms.Session;
import jakarta.jms.TextMessage;
import org.apache.activemq.ActiveMQConnectionFactory;

/** Takes a text message from a queue over OpenWire, and prints its group, its delivery mode and its text. */
public class JmsReader {
  public static void main(String[] arguments) throws Exception {
    try (var connection = new ActiveMQConnectionFactory("tcp://127.0.0.1:" + arguments[0]).createConnection()) {
      connection.start();
      Session session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
      TextMessage message = (TextMessage) session.createConsumer(session.createQueue(arguments[1])).receive(300_000);
      System.out.println(message.getStringProperty("JMSXGroupID"));
      System.out.println(message.getJMSDeliveryMode());
      System.out.println(message.getText());
    }
  }
}
