// The state of one run of the placer, at one II.
//
// A *slot* is a resource in a context. The state need not be legal: a slot may have more users than
// its capacity, and an edge may be *broken*, with too few cycles between its ends. Both are
// *conflicts*. Once every op is placed and no conflict is left, the state is a mapping.

struct OpState {
  // NONE while the op is not placed. `time` then stays what it last was.
  int site, time;
  const struct ChoiceRow *choice;
  // The first of its value's branches, in no order.
  int branches;
  // When it last changed its place, counted in moves, and how often it has stayed there since.
  int moved_at, stays;
  bool was_placed;
};

struct EdgeState {
  // The branch that the reader takes, or NONE.
  int end;
  // What it costs to break the edge, beyond the usual.
  int history;
};

// One vertex in one cycle of a value's route. The branches form a tree, rooted at the op's result.
struct Branch {
  int vertex, time, parent;
  // The branches and the edges that take the value from here.
  int takers;
  // The other branches of this value. An unused branch is in a list too, through `next`.
  int previous, next;
};

// A use of a slot: by the op itself if `branch` is NONE, and otherwise by its value.
struct Use {
  int op, branch, next;
};

struct Slot {
  int users, history;
  // Index 0 is never a use, so that zeroed memory is an empty slot.
  int first_use;
};

// A limit on an op's time, set by a placed op: directly along `edge`, or through unplaced ones.
struct Tie {
  // NONE if no value is to be routed.
  int edge;
  // Whether the other op comes first. If so, `time` is the earliest issue. If not, it is the
  // latest, less the op's own latency if `after_result`. Both leave out the travel.
  bool incoming, after_result;
  int time;
  // The cycles of travel to the other op, of which `free_cycles` are counted in `time` already.
  const struct Distances *away;
  int free_cycles;
  int penalty;
};

// An issue time to stay close to, and the cost of each cycle away from it.
struct Attraction {
  int time, weight;
};

// A branch of a route that is not yet joined to its tree, and the cost from the reader to here.
struct Footstep {
  int branch, paid;
};

enum { MOST_ATTRACTIONS = 48, MOST_INDIRECT_TIES = 16, MOST_TIMES = 64, NOISE_SIZE = 1024 };

// What one move works out about its op, and memory that only a move or a route uses.
struct Scratch {
  struct Tie *ties;
  int tie_count;
  struct Attraction attractions[MOST_ATTRACTIONS];
  int attraction_count;
  // A row of costs for each site, and one such for each choice and time.
  Cost *site_costs, *candidates;
  Cost *layers;
  size_t layers_size;
  // The route that is being walked, from the reader back.
  struct Footstep *trail;
  int trail_length, trail_size;
  // The edges that a step has to route.
  int *edges, *loose_edges;
  // For searches through the graph: an op has been seen if its mark is the latest.
  int *marks, latest_mark;
  int *separation, *free_cycles, *queue;
};

// For each pair of the `count` accesses and each difference of stages modulo `period`, the chance
// that they need one bank. A certain meeting costs `price`.
struct Meetings {
  int count, period, price;
  // Each access's op, and each op's access or NONE.
  const int *ops, *access_of, *chances;
};

struct Placer {
  const struct Network *net;
  const struct Graph *graph;
  struct Weights weights;
  int ii;
  // The first cycle in which each op can issue, and the least cycles from then to the end.
  const int *earliest, *remaining;
  int shortest;
  // Whether ops are taken from the graph's outputs back to its inputs.
  bool upward;
  // If it has one, all ops run from `horizon_start` up to `horizon_end`.
  bool has_horizon;
  int horizon_start, horizon_end;
  // If it has them, a site for each op to stay near.
  bool has_homes;
  int *homes;
  // How to repeat one tile, or NULL. Until that is done, the bottom of `pending` is held back, and
  // a row of costs keeps ops inside the tile.
  const struct TilingTables *tiling;
  int held_back;
  Cost *outside_tile;
  // It has no accesses until they are to be spread over the banks.
  struct Meetings meetings;
  uint64_t random;
  // The work so far. A step is about a nanosecond.
  int64_t steps;

  struct OpState *ops;
  struct EdgeState *edges;
  // The ops that are yet to be placed, as a stack.
  int *pending, pending_count;
  int moves, repairs, repairs_since_placing, fewest_conflicts;

  struct Branch *branches;
  int branch_count, unused_branch;
  struct Use *uses;
  int use_count, unused_use;
  struct Slot *slots;
  int slot_count;
  // The slots that have a history.
  int *remembered, remembered_count;
  // A conflict is a slot's number, or `slot_count` plus an edge's. Positions count from 1.
  int *conflicts, conflict_count, *conflict_position;
  // A layer for each context: the price of a vertex to a value made at its site, and to any other.
  // Where no claim tells them apart, both are one array.
  Cost *own_prices, *passing_prices;
  Cost base_prices[KIND_COUNT];

  // Rows: how many ops are around each site, and the scale that makes a share of that.
  Cost *crowd, *crowd_scale;
  // A row for each site set: the cost of taking a slot that more confined ops need.
  Cost *scarcity;
  Cost *noise;
  struct Scratch scratch;
};

static inline int context_of(const struct Placer *p, int time) {
  int context = time % p->ii;
  return context < 0 ? context + p->ii : context;
}

static inline size_t price_count(const struct Placer *p) {
  return (size_t)(p->net->tells_own_from_passing ? 2 : 1) * p->ii * p->net->size;
}

static inline bool is_placed(const struct Placer *p, int op) { return p->ops[op].site != NONE; }

// The cycle in which the op's value is on its result wire.
static inline int result_time(const struct Placer *p, int op) {
  return p->ops[op].time + p->ops[op].choice->latency - 1;
}

// When an edge's target issues, counted from the start of its source's iteration.
static inline int read_time(const struct Placer *p, const struct EdgeRow *edge) {
  return p->ops[edge->target].time + edge->distance * p->ii;
}

// The first such time that the source allows, before any travel.
static inline int ready_time(const struct Placer *p, const struct EdgeRow *edge) {
  if (edge->after_result) return result_time(p, edge->source) + 1;
  return p->ops[edge->source].time + edge->delay;
}

static inline int blocks_in(struct Band band) { return (band.end - band.first) / LANES; }
