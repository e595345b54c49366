/** The shuffle route: a sender, one Flink edge and a receiver. It opens no port. */
@NullMarked
package io.flinkcollectives.streaming.internal.shuffle;

import org.jspecify.annotations.NullMarked;
