/* Places and routes the tasks of one loop level, by negotiation.
 *
 * A resource is a location (a PE's output or register) in one slot of the schedule. An op takes its
 * PE's output, so a value that waits there keeps the PE idle, with no further rule. At first,
 * values may share resources and edges may go unrouted, at a price. Each step raises the price of
 * what is still in conflict, rips up a few of the tasks involved, and puts each back where it and
 * its routes cost least. This is PathFinder's scheme, with the placement negotiated too.
 *
 * A legal schedule is judged by its real cycles. If they are above the target, the ops that stall
 * the array are moved, and the negotiation goes on. */
#include <stdbool.h>
#include <stdint.h>

#include "records.h"
#include "state.h"

#include "routes.c"
#include "sites.c"

/* What one step adds to the price of a resource, or of an edge, that is in conflict. */
enum { RESOURCE_RAISE = 3, EDGE_RAISE = 8 };
/* The most tasks that one step rips up. */
enum { CLUSTER = 5 };
/* Steps for each task without fewer conflicts, after which the search starts afresh. */
enum { PATIENCE = 40 };

static void shuffle(struct Placer *p, int *items, int count) {
  for (int at = count - 1; at > 0; at--) {
    int other = random_below(p, at + 1), item = items[at];
    items[at] = items[other], items[other] = item;
  }
}

/* The task with the most placed neighbours goes next, so that the placement grows in one piece. */
static void place_all(struct Placer *p, int *tasks, int count) {
  shuffle(p, tasks, count);
  while (count) {
    int best = 0, most = -1;
    for (int at = 0; at < count; at++) {
      int task = tasks[at], ties = p->tasks[task].role == OP ? 0 : p->edge_count;
      for (int k = p->first_incident[task]; k < p->first_incident[task + 1]; k++) {
        int other = other_end(p, p->incident[k], task);
        ties += other >= 0 && p->sites[other].placed;
      }
      if (ties > most) most = ties, best = at;
    }
    place(p, tasks[best]);
    tasks[best] = tasks[--count];
  }
}

static void replace_all(struct Placer *p, int *tasks, int count) {
  for (int at = 0; at < count; at++) rip_up(p, tasks[at]);
  place_all(p, tasks, count);
}

static void restart(struct Placer *p) {
  int tasks[MOST_TASKS];
  for (int r = 0; r < p->resource_count; r++) p->resources[r].price = FIRST_PRICE;
  for (int e = 0; e < p->edge_count; e++) p->routes[e].price = FIRST_EDGE_PRICE;
  for (int task = 0; task < p->task_count; task++) tasks[task] = task;
  p->stall_price = FIRST_STALL_PRICE;
  replace_all(p, tasks, p->task_count);
}

static bool is_overused(const struct Placer *p, int resource) {
  return resource >= 0 && p->resources[resource].count > 1;
}

/* Raises the prices, and lists the conflicts: edges, and after them tasks. */
static int find_conflicts(struct Placer *p, int *found) {
  int count = 0;
  for (int r = 0; r < p->resource_count; r++)
    if (is_overused(p, r)) p->resources[r].price += RESOURCE_RAISE;
  for (int e = 0; e < p->edge_count; e++) {
    struct Route *route = &p->routes[e];
    bool in_conflict = route->broken;
    if (route->broken) route->price += EDGE_RAISE;
    for (int at = 0; at < route->claim_count && !in_conflict; at++)
      in_conflict = is_overused(p, route->claims[at].resource);
    if (in_conflict) found[count++] = e;
  }
  for (int task = 0; task < p->task_count; task++)
    if (is_overused(p, p->sites[task].output) || is_overused(p, p->sites[task].stream))
      found[count++] = p->edge_count + task;
  p->work += p->resource_count / 8 + p->edge_count;
  return count;
}

static void replace_round(struct Placer *p, int task) {
  int cluster[CLUSTER] = {task}, count = 1;
  int wanted = random_below(p, 3) ? 1 : 2 + random_below(p, CLUSTER - 1);
  for (int tries = 0; tries < 3 * CLUSTER && count < wanted; tries++) {
    int from = cluster[random_below(p, count)];
    int degree = p->first_incident[from + 1] - p->first_incident[from];
    if (!degree) break;
    int other = other_end(p, p->incident[p->first_incident[from] + random_below(p, degree)], from);
    bool is_new = other >= 0 && p->tasks[other].role == OP;
    for (int at = 0; at < count; at++) is_new &= cluster[at] != other;
    if (is_new) cluster[count++] = other;
  }
  replace_all(p, cluster, count);
}

static void resolve(struct Placer *p, int conflict) {
  if (conflict >= p->edge_count) return replace_round(p, conflict - p->edge_count);
  const struct EdgeRecord *edge = &p->edges[conflict];
  int task = random_below(p, 2) || edge->source < 0 ? edge->target : edge->source;
  bool is_fixed = p->tasks[task].role != OP;
  if (!p->routes[conflict].broken && (is_fixed || !random_below(p, 3))) {
    unroute(p, conflict);
    route(p, conflict);
  } else {
    replace_round(p, task);
  }
}

/* Moves the stalling ops of one slot together, since moving one of them alone gains nothing. */
static void regroup(struct Placer *p) {
  int tasks[MOST_TASKS], slow = 0, count = 0;
  for (int task = 0; task < p->task_count; task++)
    if (p->tasks[task].cycles > 1 || p->tasks[task].is_access) tasks[slow++] = task;
  int slot = slot_of(p, p->sites[tasks[random_below(p, slow)]].time);
  for (int at = 0; at < slow; at++)
    if (slot_of(p, p->sites[tasks[at]].time) == slot) tasks[count++] = tasks[at];
  if (p->stall_price < MOST_STALL_PRICE) p->stall_price += p->stall_price / 2;
  replace_all(p, tasks, count);
}

static void keep(struct Placer *p, int cycles) {
  struct PlacerRecord *job = p->job;
  int32_t *step = job->steps;
  job->cycles = cycles;
  for (int task = 0; task < p->task_count; task++) {
    job->sites[2 * task] = p->sites[task].pe;
    job->sites[2 * task + 1] = p->sites[task].time;
  }
  for (int e = 0; e < p->edge_count; e++) {
    const struct Route *route = &p->routes[e];
    for (int at = 0; at < route->length; at++) {
      *step++ = e;
      *step++ = route->steps[at].location;
      *step++ = route->steps[at].time;
    }
  }
  job->step_count = (step - job->steps) / 3;
}

uint64_t placer_bytes(void) { return sizeof(struct Placer); }

/* `p` is zeroed memory. The job's `cycles` stay 0 unless a legal schedule is found. */
void run(struct Placer *p, struct PlacerRecord *job) {
  int conflicts[MOST_EDGES + MOST_TASKS], fewest = 0, patience = 0;
  uint64_t allowance = job->allowance;
  set_up(p, job);
  while (p->work < allowance) {
    if (patience-- == 0) restart(p), fewest = MOST_EDGES + MOST_TASKS;
    int count = find_conflicts(p, conflicts);
    if (count < fewest) fewest = count, patience = PATIENCE * p->task_count;
    if (count) {
      resolve(p, conflicts[random_below(p, count)]);
      continue;
    }
    int cycles = 0;
    for (int slot = 0; slot < p->slots; slot++) cycles += slot_cycles(p, slot, -1, 0);
    if (!job->cycles || cycles < job->cycles) keep(p, cycles);
    if (cycles <= job->target_cycles) break;
    if (allowance > p->work + job->polish) allowance = p->work + job->polish;
    regroup(p);
  }
  job->work = p->work;
}
