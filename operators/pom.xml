<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0"
         xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 http://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.flinkcollectives</groupId>
    <artifactId>flink-collectives-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>flink-collectives-operators</artifactId>
  <name>flink-collectives: operators</name>
  <description>The collectives as DataStream operators, with recipes and ML helpers</description>

  <dependencies>
    <dependency>
      <groupId>io.flinkcollectives</groupId>
      <artifactId>flink-collectives-connector</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>com.datadoghq</groupId>
      <artifactId>sketches-java</artifactId>
      <version>0.8.3</version>
    </dependency>
    <dependency>
      <groupId>org.apache.flink</groupId>
      <artifactId>flink-streaming-java</artifactId>
      <version>${flink.version}</version>
      <scope>provided</scope>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-shade-plugin</artifactId>
        <executions>
          <execution>
            <id>relocate</id>
            <goals>
              <goal>shade</goal>
            </goals>
            <configuration>
              <artifactSet>
                <includes>
                  <include>com.datadoghq:sketches-java</include>
                </includes>
              </artifactSet>
              <relocations>
                <relocation>
                  <pattern>com.datadoghq.sketch</pattern>
                  <shadedPattern>io.flinkcollectives.internal.shaded.sketch</shadedPattern>
                </relocation>
              </relocations>
              <filters>
                <filter>
                  <artifact>com.datadoghq:sketches-java</artifact>
                  <includes>
                    <include>com/**</include>
                  </includes>
                </filter>
              </filters>
            </configuration>
          </execution>
          <execution>
            <!-- The one jar for Flink's lib directory. -->
            <id>lib</id>
            <goals>
              <goal>shade</goal>
            </goals>
            <configuration>
              <shadedArtifactAttached>true</shadedArtifactAttached>
              <shadedClassifierName>lib</shadedClassifierName>
              <createDependencyReducedPom>false</createDependencyReducedPom>
              <artifactSet>
                <includes>
                  <include>io.flinkcollectives:*</include>
                </includes>
              </artifactSet>
              <filters>
                <filter>
                  <artifact>io.flinkcollectives:flink-collectives-connector</artifact>
                  <excludes>
                    <exclude>META-INF/MANIFEST.MF</exclude>
                    <exclude>META-INF/LICENSE</exclude>
                  </excludes>
                </filter>
              </filters>
            </configuration>
          </execution>
        </executions>
      </plugin>
      <plugin>
        <groupId>org.codehaus.mojo</groupId>
        <artifactId>flatten-maven-plugin</artifactId>
      </plugin>
      <plugin>
        <artifactId>maven-source-plugin</artifactId>
      </plugin>
      <plugin>
        <artifactId>maven-javadoc-plugin</artifactId>
      </plugin>
    </plugins>
  </build>
</project>
