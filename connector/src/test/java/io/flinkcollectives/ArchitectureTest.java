package io.flinkcollectives;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static java.util.Map.entry;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    private static final JavaClasses MAIN =
            new ClassFileImporter()
                    .withImportOption(new ImportOption.DoNotIncludeTests())
                    .importPackages("io.flinkcollectives");

    /** The internal packages, each with all the others that it may use. */
    private static final Map<String, Set<String>> MAY_USE =
            Map.ofEntries(
                    entry("element", Set.of()),
                    entry("topology", Set.of()),
                    entry("net", Set.of()),
                    entry("call", Set.of("element", "topology")),
                    entry("schedule", Set.of("call", "element")),
                    entry("control", Set.of("call", "net")),
                    entry("link", Set.of("schedule", "control", "call", "element", "net")),
                    entry("memory", Set.of("link", "call", "element")),
                    entry(
                            "context",
                            Set.of(
                                    "memory",
                                    "link",
                                    "schedule",
                                    "control",
                                    "call",
                                    "element",
                                    "net")),
                    entry(
                            "values",
                            Set.of("context", "memory", "link", "schedule", "call", "element")),
                    entry(
                            "communicator",
                            Set.of("values", "context", "link", "control", "call", "element")));

    private static String packageOf(String layer) {
        return "io.flinkcollectives.internal." + layer;
    }

    @Test
    void eachLayerUsesOnlyThoseBelowIt() {
        assertThat(MAIN.getPackage("io.flinkcollectives.internal").getSubpackages())
                .allMatch(layer -> MAY_USE.containsKey(layer.getRelativeName()));
        MAY_USE.forEach(
                (layer, allowed) ->
                        noClasses()
                                .that()
                                .resideInAPackage(packageOf(layer))
                                .should()
                                .dependOnClassesThat()
                                .resideInAnyPackage(
                                        MAY_USE.keySet().stream()
                                                .filter(
                                                        other ->
                                                                !other.equals(layer)
                                                                        && !allowed.contains(other))
                                                .map(ArchitectureTest::packageOf)
                                                .toArray(String[]::new))
                                .check(MAIN));
    }

    @Test
    void neitherTheApiNorTheSpiShowsAnInternalType() {
        assertThat(
                        MAIN.stream()
                                .filter(
                                        type ->
                                                !type.getPackageName().contains(".internal")
                                                        && type.getModifiers()
                                                                .contains(JavaModifier.PUBLIC))
                                .flatMap(type -> type.getMembers().stream())
                                .filter(
                                        member ->
                                                member.getModifiers().contains(JavaModifier.PUBLIC))
                                .filter(
                                        member ->
                                                member.getAllInvolvedRawTypes().stream()
                                                        .anyMatch(
                                                                type ->
                                                                        type.getPackageName()
                                                                                .contains(
                                                                                        ".internal"))))
                .isEmpty();
    }

    @Test
    void nothingUsesTheStreamingApiOrTheRuntime() {
        noClasses()
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(
                        "org.apache.flink.streaming..",
                        "org.apache.flink.runtime..",
                        "org.apache.flink.shaded..")
                .check(MAIN);
    }

    @Test
    void checkingAndPlanningNeitherWaitNorTouchASocket() {
        noClasses()
                .that()
                .resideInAnyPackage(packageOf("call"), packageOf("schedule"))
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("java.util.concurrent..", "java.nio.channels..", "java.net..")
                .check(MAIN);
    }
}
