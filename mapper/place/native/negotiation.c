// The placer's main loop: place the next op, or settle a conflict.
//
// A *repair* picks a conflict, makes it dearer, and lets one of those in it choose again: a value
// takes another route, or an op moves. That may cause a new conflict elsewhere, so trouble wanders
// until it finds room. Conflicts are settled while ops are still being placed, since near the front
// of the placement there is room to give way.

enum { STEPS_PER_REPAIR = 80 };

// An op with many edges is slow to move and seldom gains, so it is picked less often.
static int end_to_move(struct Placer *p, const struct EdgeRow *edge) {
  int source_edges = degree(p->graph, edge->source);
  int target_edges = degree(p->graph, edge->target);
  bool source = random_below(&p->random, source_edges + target_edges) < target_edges;
  return source ? edge->source : edge->target;
}

// The end that has just moved would most likely move back, so the other goes on pushing.
static void repair_edge(struct Placer *p, int index) {
  const struct EdgeRow *edge = &p->graph->edges[index];
  p->edges[index].history = min(p->edges[index].history + p->weights.edge_history, MOST_HISTORY);
  int op = end_to_move(p, edge);
  if (by_chance(&p->random, p->weights.onward_percent)) {
    bool source_is_older = p->ops[edge->source].moved_at < p->ops[edge->target].moved_at;
    op = source_is_older ? edge->source : edge->target;
  }
  move_op(p, op);
}

// The list starts with the latest to arrive, who knew the price. So it is picked less often.
static struct Use user_to_ask(struct Placer *p, int slot) {
  int skipped = by_chance(&p->random, p->weights.older_percent);
  skipped += random_below(&p->random, p->slots[slot].users - skipped);
  int use = p->slots[slot].first_use;
  while (skipped--) use = p->uses[use].next;
  return p->uses[use];
}

// Returns how many edges of the value pass the branch, and lists them in `loose_edges`.
static int edges_through(struct Placer *p, struct Use use) {
  int count = 0;
  FOR_EDGES_OF(edge, p->graph, use.op) {
    if (p->graph->edges[edge].source == use.op && passes(p, edge, use.branch)) {
      p->scratch.loose_edges[count++] = edge;
    }
  }
  p->steps += 10 * degree(p->graph, use.op);
  return count;
}

static void repair_slot(struct Placer *p, int slot) {
  raise_history(p, slot);
  struct Use use = user_to_ask(p, slot);
  if (use.branch == NONE) {
    move_op(p, use.op);
    return;
  }
  int *edges = p->scratch.loose_edges;
  int count = edges_through(p, use);
  const struct EdgeRow *edge = &p->graph->edges[edges[random_below(&p->random, count)]];
  int before = p->conflict_count;
  for (int index = 0; index < count; index++) unroute(p, edges[index]);
  connect_all(p, edges, count);
  if (p->conflict_count >= before && by_chance(&p->random, p->weights.move_percent)) {
    move_op(p, end_to_move(p, edge));
  }
}

// Ops that are in no conflict must move too, or slack would never reach those that need it.
static void stir(struct Placer *p, int conflict) {
  const struct Graph *graph = p->graph;
  int op = conflict < p->slot_count ? user_to_ask(p, conflict).op
                                    : end_to_move(p, &graph->edges[conflict - p->slot_count]);
  for (int hops = 1 + random_below(&p->random, 3); hops && degree(graph, op); hops--) {
    int at = graph->first_incident[op] + random_below(&p->random, degree(graph, op));
    int other = other_end(&graph->edges[graph->incident[at]], op);
    if (is_placed(p, other)) op = other;
  }
  if (random_below(&p->random, degree(graph, op) + 1) < 4) move_op(p, op);
}

static void repair(struct Placer *p) {
  int conflict = p->conflicts[random_below(&p->random, p->conflict_count)];
  if (by_chance(&p->random, p->weights.stir_percent)) {
    stir(p, conflict);
  } else if (conflict < p->slot_count) {
    repair_slot(p, conflict);
  } else {
    repair_edge(p, conflict - p->slot_count);
  }
  p->steps += STEPS_PER_REPAIR;
  int period = p->weights.fade_after + p->weights.fade_per_conflict * p->conflict_count;
  if (++p->repairs >= period) {
    p->repairs = 0;
    fade_history(p);
  }
}

static int schedule_end(const struct Placer *p) {
  int end = INT32_MIN;
  for (int op = 0; op < p->graph->op_count; op++) {
    if (is_placed(p, op)) end = max(end, result_time(p, op) + 1);
  }
  return end == INT32_MIN ? 1 : end;
}

static int schedule_start(const struct Placer *p) {
  int start = INT32_MAX;
  for (int op = 0; op < p->graph->op_count; op++) {
    if (is_placed(p, op)) start = min(start, p->ops[op].time);
  }
  return start == INT32_MAX ? 0 : start;
}

// Goes on until the state is a mapping, or until its steps in all have reached `until`.
// How a run is cut into calls makes no difference to it.
EXPORT void placer_run(struct Placer *p, int64_t until, struct PlacerStatus *status) {
  while (p->steps < until && (p->pending_count || p->conflict_count)) {
    bool is_patient = p->repairs_since_placing < p->weights.patience;
    bool has_next = p->pending_count > p->held_back;
    if (p->conflict_count && (is_patient || !has_next)) {
      p->repairs_since_placing++;
      repair(p);
    } else if (!has_next) {
      repeat_tile(p);
    } else {
      p->repairs_since_placing = 0;
      move_op(p, p->pending[--p->pending_count]);
    }
    if (!p->pending_count) p->fewest_conflicts = min(p->fewest_conflicts, p->conflict_count);
  }
  status->steps = p->steps;
  status->moves = p->moves;
  status->pending = p->pending_count;
  status->conflicts = p->conflict_count;
  status->fewest_conflicts = p->fewest_conflicts;
  status->start = schedule_start(p);
  status->length = schedule_end(p) - schedule_start(p);
}

// From now on all ops must run from `start` up to `end`. Those that stick out are moved in.
EXPORT void placer_confine(struct Placer *p, int start, int end) {
  p->has_horizon = true;
  p->horizon_start = start;
  p->horizon_end = end;
  p->fewest_conflicts = INT32_MAX;
  for (int op = 0; op < p->graph->op_count; op++) {
    if (!is_placed(p, op)) continue;
    int time = p->ops[op].time;
    bool leaves_room = time >= start + p->earliest[op] && time <= end - p->remaining[op];
    if (!leaves_room || result_time(p, op) >= end) move_op(p, op);
  }
}

// From now on accesses pay for meeting in a bank, and some that do choose again. The arrays must
// outlive the placer and its copies.
EXPORT void placer_move_accesses(struct Placer *p, int moves, int count, int period, int price,
                                 const int *ops, const int *access_of, const int *chances) {
  p->meetings = (struct Meetings){count, period, price, ops, access_of, chances};
  // The way out may lie a stage off, beyond what the access's neighbours allow. So it may push them.
  struct Weights usual = p->weights;
  p->weights.push += random_below(&p->random, p->ii + 1);
  p->weights.span = max(p->weights.span, p->weights.push);
  for (int op; moves-- && (op = access_that_meets(p)) != NONE;) move_op(p, op);
  p->weights = usual;
}

// Lifts ops until no conflict is left. What remains is a legal part of a mapping.
EXPORT void placer_withdraw(struct Placer *p) {
  while (p->conflict_count) {
    int conflict = p->conflicts[0];
    int op;
    if (conflict >= p->slot_count) {
      op = end_to_move(p, &p->graph->edges[conflict - p->slot_count]);
    } else {
      struct Use use = user_to_ask(p, conflict);
      op = use.op;
      if (use.branch != NONE && edges_through(p, use) == 1) {
        op = end_to_move(p, &p->graph->edges[p->scratch.loose_edges[0]]);
      }
    }
    lift(p, op);
    p->pending[p->pending_count++] = op;
  }
}
