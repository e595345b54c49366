/* Open MPI's half of the comparison. ComparedCalls.java makes the same calls in the same order. */
#include <mpi.h>
#include <stdio.h>

enum { SIZE = 5, LENGTH = 24 };
#define WORLD MPI_COMM_WORLD
#define INT MPI_INT

static int rank, in[LENGTH], out[LENGTH];
static FILE *results;

/* Uneven, unordered blocks with gaps and an empty one. */
static const int counts[SIZE] = {2, 0, 3, 1, 4}, places[SIZE] = {12, 3, 0, 15, 5};

static void reset(void) {
  for (int i = 0; i < LENGTH; i++) {
    in[i] = 100 * (3 * rank % SIZE + 1) + i;
    out[i] = -1;
  }
}

static void show(const char *name, const int *values) {
  fprintf(results, "%s on rank %d:", name, rank);
  for (int i = 0; i < LENGTH; i++) fprintf(results, " %d", values[i]);
  fprintf(results, "\n");
  reset();
}

/* Composes the maps x -> a x + b modulo 10007, which does not commute. */
static void compose(void *lower, void *higher, int *pairs, MPI_Datatype *type) {
  int *left = lower, *right = higher;
  for (int i = 0; i < 2 * *pairs; i += 2) {
    right[i + 1] = (right[i] * left[i + 1] + right[i + 1]) % 10007;
    right[i] = right[i] * left[i] % 10007;
  }
}

static void moves(void) {
  MPI_Bcast(in, 3, INT, 2, WORLD);
  show("broadcast", in);
  MPI_Gather(in, 2, INT, out, 2, INT, 3, WORLD);
  show("gather", out);
  MPI_Gatherv(in, counts[rank], INT, out, counts, places, INT, 1, WORLD);
  show("gatherv", out);
  MPI_Scatter(in, 2, INT, out, 2, INT, 4, WORLD);
  show("scatter", out);
  MPI_Scatterv(in, counts, places, INT, out, counts[rank], INT, 2, WORLD);
  show("scatterv", out);
  MPI_Allgather(in, 2, INT, out, 2, INT, WORLD);
  show("allgather", out);
  MPI_Allgatherv(MPI_IN_PLACE, 0, INT, in, counts, places, INT, WORLD);
  show("allgatherv in place", in);
  MPI_Alltoall(MPI_IN_PLACE, 0, INT, in, 2, INT, WORLD);
  show("alltoall in place", in);
  int mine[SIZE], spaced[SIZE];
  for (int i = 0; i < SIZE; i++) mine[i] = counts[rank], spaced[i] = 4 * (SIZE - 1 - i);
  MPI_Alltoallv(in, counts, places, INT, out, mine, spaced, INT, WORLD);
  show("alltoallv", out);
}

static void folds(void) {
  const char *names[] = {"sum", "min", "max", "and", "or", "xor"};
  MPI_Op ops[] = {MPI_SUM, MPI_MIN, MPI_MAX, MPI_BAND, MPI_BOR, MPI_BXOR}, ordered;
  for (int i = 0; i < 6; i++) {
    MPI_Allreduce(in, out, 7, INT, ops[i], WORLD);
    show(names[i], out);
  }
  in[0] = rank % 2;
  MPI_Allreduce(in, out, 2, MPI_2INT, MPI_MINLOC, WORLD);
  show("minloc", out);
  in[0] = rank % 2;
  MPI_Allreduce(in, out, 2, MPI_2INT, MPI_MAXLOC, WORLD);
  show("maxloc", out);
  MPI_Reduce_scatter(in, out, counts, INT, MPI_SUM, WORLD);
  show("reduce_scatter", out);

  MPI_Op_create(compose, 0, &ordered);
  MPI_Reduce(in, out, 3, MPI_2INT, ordered, 3, WORLD);
  show("ordered reduce", out);
  MPI_Reduce_scatter_block(in, out, 2, MPI_2INT, ordered, WORLD);
  show("ordered reduce_scatter_block", out);
  MPI_Scan(in, out, 3, MPI_2INT, ordered, WORLD);
  show("ordered scan", out);
  MPI_Exscan(in, out, 3, MPI_2INT, ordered, WORLD);
  if (rank == 0) reset(); /* MPI leaves this result undefined. */
  show("ordered exscan", out);
  MPI_Request request;
  MPI_Iallreduce(in, out, 3, MPI_2INT, ordered, WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  show("ordered iallreduce", out);
}

/* No neighbour is repeated, as MPI libraries pair such edges in different ways. */
static void neighbours(void) {
  MPI_Comm ring, line, graph;
  MPI_Cart_create(WORLD, 1, (int[]){SIZE}, (int[]){1}, 0, &ring);
  MPI_Neighbor_alltoall(in, 2, INT, out, 2, INT, ring);
  show("ring alltoall", out);
  MPI_Neighbor_alltoallv(in, (int[]){1, 3}, (int[]){5, 0}, INT, out, (int[]){3, 1}, (int[]){4, 1},
                         INT, ring);
  show("ring alltoallv", out);
  MPI_Cart_create(WORLD, 2, (int[]){SIZE, 1}, (int[]){0, 0}, 0, &line);
  MPI_Neighbor_allgather(in, 2, INT, out, 2, INT, line);
  show("line allgather", out);
  int all[SIZE] = {0, 1, 2, 3, 4};
  MPI_Dist_graph_create_adjacent(WORLD, rank, all, all, SIZE - 1 - rank, all + rank + 1, all,
                                 MPI_INFO_NULL, 0, &graph);
  MPI_Neighbor_allgatherv(in, counts[rank], INT, out, counts, places, INT, graph);
  show("graph allgatherv", out);
}

/* The groups are ranks 1 and 3, and ranks 0, 2 and 4. */
static void two_groups(void) {
  MPI_Comm part, inter, merged;
  int first = rank % 2, local = rank / 2;
  MPI_Comm_split(WORLD, first, -rank / 3, &part);
  MPI_Allgather(in, 1, INT, out, 1, INT, part);
  show("split", out);
  MPI_Comm_split(WORLD, first, 0, &part);
  MPI_Intercomm_create(part, 0, WORLD, !first, 0, &inter);
  int root = !first ? 1 : local == 1 ? MPI_ROOT : MPI_PROC_NULL;
  MPI_Bcast(in, 3, INT, root, inter);
  show("inter broadcast", in);
  MPI_Gatherv(in, counts[local], INT, out, counts, places, INT, root, inter);
  show("inter gatherv", out);
  MPI_Scatterv(in, counts, places, INT, out, counts[local], INT, root, inter);
  show("inter scatterv", out);
  MPI_Reduce(in, out, 3, INT, MPI_SUM, root, inter);
  show("inter reduce", out);
  MPI_Allreduce(in, out, 3, INT, MPI_SUM, inter);
  show("inter allreduce", out);
  MPI_Allgather(in, first ? 3 : 1, INT, out, first ? 1 : 3, INT, inter);
  show("inter allgather", out);
  MPI_Allgather(in, first ? 0 : 2, INT, out, first ? 2 : 0, INT, inter);
  show("inter allgather one way", out);
  MPI_Allgatherv(in, counts[local], INT, out, counts, places, INT, inter);
  show("inter allgatherv", out);
  MPI_Alltoall(in, 2, INT, out, 2, INT, inter);
  show("inter alltoall", out);
  MPI_Reduce_scatter_block(in, out, first ? 3 : 2, INT, MPI_SUM, inter);
  show("inter reduce_scatter_block", out);
  MPI_Intercomm_merge(inter, !first, &merged);
  MPI_Allgather(in, 1, INT, out, 1, INT, merged);
  show("merge", out);
}

int main(int argc, char **argv) {
  char path[4096];
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(WORLD, &rank);
  snprintf(path, sizeof path, "%s/rank-%d", argv[1], rank);
  if (!(results = fopen(path, "w"))) MPI_Abort(WORLD, 1);
  reset();
  moves();
  folds();
  neighbours();
  two_groups();
  fclose(results);
  return MPI_Finalize();
}
