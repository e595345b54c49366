/** The value calls, which move objects within a JVM and become buffer calls between JVMs. */
@NullMarked
package io.flinkcollectives.internal.values;

import org.jspecify.annotations.NullMarked;
