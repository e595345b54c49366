/**
 * Jobs on a JobManager and TaskManagers that are processes of their own, and the jars that they
 * load.
 */
package io.flinkcollectives.it.cluster;
