<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>evtrace</groupId>
    <artifactId>evtrace-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>evtrace-junit</artifactId>
  <description>A JUnit Platform listener that opens a span for each test</description>

  <properties>
    <module.name>evtrace.junit</module.name>
  </properties>

  <dependencies>
    <dependency>
      <groupId>evtrace</groupId>
      <artifactId>evtrace-marker</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>org.junit.platform</groupId>
      <artifactId>junit-platform-launcher</artifactId>
      <version>1.10.1</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>
</project>
