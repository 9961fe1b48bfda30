<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>evtrace</groupId>
    <artifactId>evtrace-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>evtrace-opentelemetry</artifactId>
  <description>An extension of the OpenTelemetry Java agent that records its spans</description>

  <properties>
    <module.name>evtrace.opentelemetry</module.name>
  </properties>

  <dependencies>
    <dependency>
      <groupId>io.opentelemetry</groupId>
      <artifactId>opentelemetry-sdk-extension-autoconfigure-spi</artifactId>
      <version>1.44.1</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-compiler-plugin</artifactId>
        <configuration>
          <!-- An extension is one jar, in a class loader of its own. -->
          <compileSourceRoots>
            <root>${project.build.sourceDirectory}</root>
            <root>${marker.sources}/evtrace/internal</root>
          </compileSourceRoots>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
