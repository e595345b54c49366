/** What the examples share and no reader needs to study: options, errors and charts. */
@NullMarked
package io.flinkcollectives.examples.support;

import org.jspecify.annotations.NullMarked;
