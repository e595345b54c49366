/**
 * One regression by mini-batch SGD, in two ways: with an all-reduce, and with parameter servers.
 */
@NullMarked
package io.flinkcollectives.examples.sgd;

import org.jspecify.annotations.NullMarked;
