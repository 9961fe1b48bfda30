//! The packages of the JDK and of well-known libraries. They serve to name things, and to tell the
//! application's code where a trace does not say which jar a class came from.

const JDK: [&str; 5] = ["java.", "javax.", "jdk.", "sun.", "com.sun."];

/// A package, and the library's name if threads wait in its pools, queues or futures.
const LIBRARIES: &[(&str, &str)] = &[
    ("akka.", "Akka"),
    ("ch.qos.logback.", "Logback"),
    ("clojure.", ""),
    ("cn.danielw.fop.", "fast-object-pool"),
    ("com.alibaba.druid.", "Druid"),
    ("com.amazonaws.", ""),
    ("com.fasterxml.", ""),
    ("com.github.benmanes.caffeine.", "Caffeine"),
    ("com.google.common.", "Guava"),
    ("com.google.inject.", ""),
    ("com.lmax.disruptor.", "Disruptor"),
    ("com.mchange.", "c3p0"),
    ("com.mongodb.", "MongoDB"),
    ("com.mysql.", ""),
    ("com.zaxxer.hikari.", "HikariCP"),
    ("groovy.", ""),
    ("io.agroal.", "Agroal"),
    ("io.github.resilience4j.", "Resilience4j"),
    ("io.grpc.", "gRPC"),
    ("io.lettuce.", "Lettuce"),
    ("io.micrometer.", ""),
    ("io.micronaut.", ""),
    ("io.netty.", "Netty"),
    ("io.opentelemetry.", ""),
    ("io.quarkus.", ""),
    ("io.reactivex.", "RxJava"),
    ("io.undertow.", "Undertow"),
    ("io.vertx.", "Vert.x"),
    ("jakarta.", ""),
    ("kotlin.", ""),
    ("kotlinx.", ""),
    ("net.bytebuddy.", ""),
    ("okhttp3.", "OkHttp"),
    ("okio.", ""),
    ("org.apache.catalina.", "Tomcat"),
    ("org.apache.commons.pool", "Apache Commons"),
    ("org.apache.commons.", ""),
    ("org.apache.coyote.", "Tomcat"),
    ("org.apache.derby.", "Derby"),
    ("org.apache.hc.", "HttpClient"),
    ("org.apache.http.", "HttpClient"),
    ("org.apache.ibatis.", "MyBatis"),
    ("org.apache.kafka.", "Kafka"),
    ("org.apache.log4j.", "Log4j"),
    ("org.apache.logging.", "Log4j"),
    ("org.apache.lucene.", "Lucene"),
    ("org.apache.maven.", ""),
    ("org.apache.tomcat.", "Tomcat"),
    ("org.codehaus.", ""),
    ("org.eclipse.jetty.", "Jetty"),
    ("org.ehcache.", "Ehcache"),
    ("org.glassfish.", ""),
    ("org.gradle.", ""),
    ("org.h2.", "H2"),
    ("org.hibernate.", ""),
    ("org.jboss.", ""),
    ("org.junit.", ""),
    ("org.mockito.", ""),
    ("org.postgresql.", ""),
    ("org.slf4j.", ""),
    ("org.springframework.", ""),
    ("org.testng.", ""),
    ("org.vibur.", "Vibur"),
    ("reactor.", "Reactor"),
    ("redis.clients.", "Jedis"),
    ("scala.", ""),
    ("software.amazon.", ""),
    ("stormpot.", "Stormpot"),
    ("worker.org.gradle.", ""),
];

pub(super) fn is_jdk(class: &str) -> bool {
    JDK.iter().any(|package| class.starts_with(package))
}

/// The name of the known library that `class` is part of, which may be empty.
pub(crate) fn library_of(class: &str) -> Option<&'static str> {
    let known = LIBRARIES
        .iter()
        .find(|(package, _)| class.starts_with(package));
    known.map(|&(_, name)| name)
}
