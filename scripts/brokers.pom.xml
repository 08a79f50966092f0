<!-- Lists the jars of an ActiveMQ broker that speaks AMQP and STOMP, and of the Java client of RabbitMQ. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>detoast</groupId>
  <artifactId>test-brokers</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <properties>
    <activemq>6.3.3</activemq>
  </properties>
  <dependencies>
    <dependency><groupId>org.apache.activemq</groupId><artifactId>activemq-broker</artifactId><version>${activemq}</version></dependency>
    <dependency><groupId>org.apache.activemq</groupId><artifactId>activemq-kahadb-store</artifactId><version>${activemq}</version></dependency>
    <dependency><groupId>org.apache.activemq</groupId><artifactId>activemq-amqp</artifactId><version>${activemq}</version></dependency>
    <dependency><groupId>org.apache.activemq</groupId><artifactId>activemq-stomp</artifactId><version>${activemq}</version></dependency>
    <dependency><groupId>org.apache.activemq</groupId><artifactId>activemq-jaas</artifactId><version>6.1.7</version></dependency>
    <dependency><groupId>com.rabbitmq</groupId><artifactId>amqp-client</artifactId><version>5.38.0</version></dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>2.0.17</version></dependency>
  </dependencies>
</project>
