package io.flinkcollectives.streaming;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.junit.jupiter.api.Test;

class LayeringTest {
    private static final JavaClasses CLASSES =
            new ClassFileImporter()
                    .withImportOption(new ImportOption.DoNotIncludeTests())
                    .importPackages("io.flinkcollectives.streaming", "io.flinkcollectives.ml");

    @Test
    void theConductorsDecisionsAreAPlainStateMachine() {
        classes()
                .that()
                .resideInAPackage("..statemachine..")
                .should()
                .onlyDependOnClassesThat()
                .resideInAnyPackage(
                        "..statemachine..",
                        "..protocol..",
                        "io.flinkcollectives",
                        "java.lang..",
                        "java.util",
                        "java.util.function",
                        "java.util.stream",
                        "org.apache.flink.configuration",
                        "org.jspecify..",
                        "")
                .check(CLASSES);
    }

    @Test
    void onlyTheApiAndTheSpiOfTheConnectorAreUsed() {
        noClasses()
                .should()
                .dependOnClassesThat()
                .resideInAPackage("io.flinkcollectives.internal..")
                .check(CLASSES);
    }

    @Test
    void noTwoFilesOfTheLibraryShareAName() {
        assertThat(
                        new ClassFileImporter()
                                        .withImportOption(new ImportOption.DoNotIncludeTests())
                                        .importPackages("io.flinkcollectives")
                                        .stream()
                                        .filter(JavaClass::isTopLevelClass)
                                        .map(JavaClass::getSimpleName)
                                        .filter(name -> !name.equals("package-info")))
                .contains("Communicator")
                .doesNotHaveDuplicates();
    }

    @Test
    void internalPackagesFormNoCycle() {
        slices().matching("io.flinkcollectives.streaming.internal.(*)..")
                .should()
                .beFreeOfCycles()
                .check(CLASSES);
    }

    @Test
    void programsAndPendingRecordsKnowNoOperator() {
        noClasses()
                .that()
                .resideInAnyPackage("..program..", "..pending..", "..storage..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(
                        "org.apache.flink.streaming.api.operators..", "..internal.task..")
                .check(CLASSES);
    }

    @Test
    void theRecipesFunctionsDoNotKnowTheirEntryPoint() {
        noClasses()
                .that()
                .resideInAPackage("..internal..")
                .should()
                .dependOnClassesThat()
                .haveNameMatching(".*\\.Recipes(\\$.*)?")
                .check(CLASSES);
    }

    /** Only the spi can queue a compressed sum's calls in a row, or reach a buffer's elements. */
    @Test
    void theMlHelpersUseOnlyThePublicApiButForTwoClasses() {
        noClasses()
                .that()
                .resideInAPackage("io.flinkcollectives.ml..")
                .and()
                .haveNameNotMatching(".*[.](JvmTiers|TensorAccess)")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(
                        "io.flinkcollectives.spi..", "io.flinkcollectives.streaming.internal..")
                .allowEmptyShould(true)
                .check(CLASSES);
    }
}
