<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>ramjet</groupId>
  <artifactId>peer-rocketmq-grpc</artifactId>
  <version>5.0.7</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.apache.rocketmq</groupId>
      <artifactId>rocketmq-client-java</artifactId>
      <version>${project.version}</version>
    </dependency>
  </dependencies>
</project>
