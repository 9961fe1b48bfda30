// The same project for Gradle, with the lines of docs/guide/build-tools.md.
plugins { java }

repositories {
    mavenLocal { content { includeGroup("evtrace") } }
    mavenCentral()
}

dependencies {
    testImplementation("org.junit.jupiter:junit-jupiter:5.10.1")
    testRuntimeOnly("org.junit.platform:junit-platform-launcher")
    testRuntimeOnly("evtrace:evtrace-junit:0.1.0")
}

tasks.withType<Test>().configureEach {
    useJUnitPlatform()
    systemProperty("regression", providers.gradleProperty("regression").getOrElse("false"))
    providers.gradleProperty("evtrace").orNull?.let { jvmArgs("-agentpath:$it") }
}
