package io.flinkcollectives.internal.link;

import io.flinkcollectives.internal.call.CallId;
import io.flinkcollectives.internal.call.Groups;

/**
 * Where one message goes, and through what.
 *
 * @param chunk the number of the chunk that a send uses
 */
record Route(CallId id, Groups groups, DataLink link, Chunks chunks, int chunk) {}
