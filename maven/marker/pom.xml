<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>evtrace</groupId>
    <artifactId>evtrace-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>evtrace-marker</artifactId>
  <description>evtrace.Trace: markers and spans</description>

  <properties>
    <module.name>evtrace</module.name>
  </properties>

  <build>
    <sourceDirectory>${marker.sources}</sourceDirectory>
  </build>
</project>
