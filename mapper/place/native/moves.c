// A *move* lifts one op with all its routes, and puts it down at the cheapest site and time.
//
// One sweep from each placed neighbour gives the price of the route to every candidate at once,
// with whatever that route would have to overuse. A candidate that a neighbour cannot reach in time
// pays for breaking the edge. That is how an op pushes others along in time.

// Candidates lie this many rows either side of the most promising site.
enum { CANDIDATE_ROWS = 3 };
enum { STEPS_PER_MOVE = 350 };
// Keeps the sum over an op's ties from saturating.
enum { MOST_LATENESS = 8, MOST_TIE_COST = 12000 };

// The sites and the issue times, from `first` to `last`, that a move considers.
struct Window {
  struct Band band;
  int first, last;
  // The most promising site.
  int centre;
};

static void lift(struct Placer *p, int op) {
  struct OpState *state = &p->ops[op];
  FOR_EDGES_OF(edge, p->graph, op) unroute(p, edge);
  delete_branch(p, op, state->branches);
  occupy_unit(p, op, false);
  add_to_crowd(p->net, p->crowd, state->site, -1);
  state->site = NONE;
}

static void take_place(struct Placer *p, int op, const struct ChoiceRow *choice, int site,
                       int time) {
  struct OpState *state = &p->ops[op];
  state->site = site;
  state->time = time;
  state->choice = choice;
  state->was_placed = true;
  occupy_unit(p, op, true);
  add_to_crowd(p->net, p->crowd, site, 1);
  struct Spot result = {RESULT * p->net->stride + site, result_time(p, op)};
  join_tree(p, op, new_branch(p, result));
}

static void connect_to_placed(struct Placer *p, int op) {
  int count = 0;
  FOR_EDGES_OF(edge, p->graph, op) {
    if (is_placed(p, other_end(&p->graph->edges[edge], op))) p->scratch.edges[count++] = edge;
  }
  connect_all(p, p->scratch.edges, count);
}

// By distances alone, and a little chance.
static int promising_site(struct Placer *p) {
  struct Scratch *s = &p->scratch;
  const Cost *noise = p->noise + random_below(&p->random, NOISE_SIZE);
  Cost *costs = s->candidates;
  FOR_BLOCKS(site, p->net->everywhere) {
    AT(costs, site) = plus(AT(s->site_costs, site), AT(noise, site));
  }
  for (const struct Tie *tie = s->ties; tie < s->ties + s->tie_count; tie++) {
    if (tie->edge != NONE) pull_towards(p, costs, tie->away->hops, 0, p->weights.link);
  }
  int site = cheapest_site(costs, p->net->everywhere);
  return costs[site] == BLOCKED ? cheapest_site(s->site_costs, p->net->everywhere) : site;
}

// The time from `first` to `last` at which values wait least: the sum is convex, so bisect.
static int best_time(const struct Placer *p, int first, int last) {
  const struct Scratch *s = &p->scratch;
  int slope_of_waits = 0;
  bool has_readers = false;
  for (const struct Tie *tie = s->ties; tie < s->ties + s->tie_count; tie++) {
    if (tie->edge == NONE) continue;
    if (tie->incoming) slope_of_waits += p->weights.wait;
    has_readers |= !tie->incoming;
  }
  if (has_readers) slope_of_waits -= p->weights.wait;
  while (first < last) {
    int middle = first + (last - first) / 2;
    int slope = slope_of_waits;
    for (int index = 0; index < s->attraction_count; index++) {
      const struct Attraction *attraction = &s->attractions[index];
      slope += middle >= attraction->time ? attraction->weight : -attraction->weight;
    }
    if (slope >= 0) {
      last = middle;
    } else {
      first = middle + 1;
    }
  }
  return first;
}

static struct Window window_for(struct Placer *p, int op) {
  enum { FAR = 1 << 28 };
  const struct Scratch *s = &p->scratch;
  const struct Weights *weights = &p->weights;
  int centre = promising_site(p);
  int latency = p->graph->ops[op].latency;
  // The times that the ties allow with no travel, and with the travel to the promising site.
  int open_first = -FAR, open_last = FAR;
  int first = -FAR, last = FAR;
  for (const struct Tie *tie = s->ties; tie < s->ties + s->tie_count; tie++) {
    int delay = tie->away->delay[centre];
    int travel = delay == OUT_OF_REACH ? 0 : max(delay - tie->free_cycles, 0);
    if (tie->incoming) {
      open_first = max(open_first, tie->time);
      first = max(first, tie->time + travel);
    } else {
      open_last = min(open_last, spare_cycles(tie, 0, latency));
      last = min(last, spare_cycles(tie, 0, latency) - travel);
    }
  }
  int time = first <= last ? best_time(p, first, last) : by_chance(&p->random, 50) ? first : last;
  bool is_new = !p->ops[op].was_placed;
  int span = weights->span;
  if (by_chance(&p->random, weights->wide_percent)) span += random_below(&p->random, p->ii + 1);
  span = min(span, MOST_TIMES / 2 - 1);
  // An op that is placed for the first time pushes no other if it need not.
  int push = is_new ? 0 : weights->push;
  struct Window window = {.centre = centre};
  window.first = max(time - span, min(open_first - push, time));
  window.last = min(time + span, max(open_last + push, time));
  if (p->has_horizon) {
    int low = p->horizon_start + p->earliest[op];
    int high = max(p->horizon_end - p->remaining[op], low);
    window.first = clamp(min(window.first, high - weights->push), low, high);
    window.last = clamp(max(window.last, low + weights->push), window.first, high);
    window.last = min(window.last, window.first + MOST_TIMES - 1);
  }
  int reach = CANDIDATE_ROWS * p->net->cols;
  window.band = band_between(p->net, centre - reach, centre + reach);
  return window;
}

static Cost *candidate_row(const struct Placer *p, int choice, int cycle) {
  return p->scratch.candidates + (size_t)(choice * MOST_TIMES + cycle) * p->net->stride;
}

static void add_prices(const struct Placer *p, Cost *costs, int plane, int time, struct Band band) {
  const struct Network *net = p->net;
  const Cost *layer = p->own_prices + (size_t)context_of(p, time) * net->size;
  const Cost *prices = layer + plane * net->stride;
  FOR_BLOCKS(site, band) AT(costs, site) = plus(AT(costs, site), AT(prices, site));
}

// Starts the candidates' costs with the guidance, the op's own slots and some noise.
static void price_units(struct Placer *p, int number, struct Window window) {
  const struct OpRow *op = &p->graph->ops[number];
  const struct Scratch *s = &p->scratch;
  int cheapest_time = min(time_cost(s, window.first), time_cost(s, window.last));
  for (int index = 0; index < op->choice_count; index++) {
    const struct ChoiceRow *choice = &p->graph->choices[op->first_choice + index];
    for (int time = window.first; time <= window.last; time++) {
      Cost *costs = candidate_row(p, index, time - window.first);
      const Cost *noise = p->noise + random_below(&p->random, NOISE_SIZE);
      int timing = time_cost(s, time) - cheapest_time + bank_cost(p, number, time);
      Block when = all(min(timing + MOST_HISTORY, MOST_TIE_COST));
      // A slower unit may keep the op into its own next iteration, or beyond the horizon.
      bool ends_late = p->has_horizon && time + choice->latency > p->horizon_end;
      if (choice->busy > p->ii || ends_late) when = all(BLOCKED);
      FOR_BLOCKS(site, window.band) {
        AT(costs, site) = plus(plus(AT(s->site_costs, site), AT(noise, site)), when);
      }
      for (int cycle = 0; cycle < choice->busy; cycle++) {
        add_prices(p, costs, ISSUE, time + cycle, window.band);
      }
      if (choice->finishes) add_prices(p, costs, RESULT, time + choice->latency - 1, window.band);
      if (choice->uses_port) add_prices(p, costs, PORT, time, window.band);
      p->steps += 30 + 4 * blocks_in(window.band);
    }
  }
}

// A sweep for one tie, and where to find its cost for an op that issues at some time.
struct RouteCosts {
  const struct EdgeRow *edge;
  // The cycle of layer 0. Not `swept` if there is no value, or no time to route it.
  int origin;
  bool swept;
};

static struct RouteCosts sweep_tie(struct Placer *p, const struct Tie *tie, struct Window window,
                                   int latency) {
  if (tie->edge == NONE) return (struct RouteCosts){0};
  struct RouteCosts costs = {&p->graph->edges[tie->edge]};
  if (tie->incoming) {
    int shift = costs.edge->distance * p->ii;
    int travel = tie->away->delay[window.centre];
    costs.origin = pick_up_time(p, costs.edge->source, window.first + shift, travel);
    costs.swept =
        sweep_from_value(p, costs.edge->source, costs.origin, window.last + shift, &window.band);
  } else {
    costs.origin = read_time(p, costs.edge);
    costs.swept = sweep_to_reader(p, costs.edge, window.first + latency - 1, window.band);
  }
  return costs;
}

// Adds the tie's route to one row of candidates, or else the penalty for breaking it. A reader pays
// `share` of its route, out of 65536.
static void price_tie(struct Placer *p, const struct Tie *tie, struct RouteCosts routes, int share,
                      Cost *costs, int time, int latency, struct Band band) {
  const struct Network *net = p->net;
  int spare = spare_cycles(tie, time, latency);
  const Cost *route = NULL;
  const Cost *result_price = NULL;
  if (routes.swept && spare >= 0 && tie->incoming) {
    int layer = time + routes.edge->distance * p->ii - routes.origin;
    route = layer_at(p, layer) + routes.edge->read * net->stride;
  } else if (routes.swept && spare >= 0) {
    int done = time + latency - 1;
    route = layer_at(p, routes.origin - done) + RESULT * net->stride;
    result_price = p->own_prices + (size_t)context_of(p, done) * net->size + RESULT * net->stride;
  }
  int penalty = min(tie->penalty, MOST_TIE_COST / 2);
  int per_cycle = penalty * p->weights.lateness_percent / 100;
  Block most_late = all(min(MOST_LATENESS, BLOCKED / (per_cycle + 1)));
  Block hop_price = all(tie->edge == NONE ? 0 : min(p->weights.link, BLOCKED / OUT_OF_REACH));
  FOR_BLOCKS(site, band) {
    Block travel = minus(AT(tie->away->delay, site), all(tie->free_cycles));
    Block late = minus(plus(travel, all(-spare)), all(spare));
    Block cost = plus(least(minus(late, all(1)), most_late) * all(per_cycle), all(penalty));
    cost = plus(cost, AT(tie->away->hops, site) * hop_price);
    if (tie->edge == NONE) cost &= (Block)(late != all(0));
    if (route) {
      Block found = AT(route, site);
      Block blocked = (Block)(found == all(BLOCKED));
      // The op has paid for its result wire already.
      if (result_price) found = part_of(minus(found, AT(result_price, site)), all(share));
      cost = where(blocked, plus(cost, all(spare * p->weights.wait)), found);
    }
    AT(costs, site) = plus(AT(costs, site), least(cost, all(MOST_TIE_COST)));
  }
  p->steps += 20 + 5 * blocks_in(band);
}

static void price_ties(struct Placer *p, const struct OpRow *op, struct Window window) {
  const struct Scratch *s = &p->scratch;
  const struct Tie *end = s->ties + s->tie_count;
  int readers = 0;
  for (const struct Tie *tie = s->ties; tie < end; tie++) {
    readers += tie->edge != NONE && !tie->incoming;
  }
  // Readers share much of their way, which each sweep counts in full.
  int own_percent = 100 + (readers - 1) * p->weights.branch_percent;
  int share = readers > 1 ? (int64_t)BLOCKED * own_percent / (100 * readers) : BLOCKED;
  for (const struct Tie *tie = s->ties; tie < end; tie++) {
    struct RouteCosts routes = sweep_tie(p, tie, window, op->latency);
    for (int index = 0; index < op->choice_count; index++) {
      int latency = p->graph->choices[op->first_choice + index].latency;
      for (int time = window.first; time <= window.last; time++) {
        Cost *costs = candidate_row(p, index, time - window.first);
        price_tie(p, tie, routes, share, costs, time, latency, window.band);
      }
    }
  }
}

struct Candidate {
  const struct ChoiceRow *choice;
  int site, time, cost;
};

// Staying gets dearer each time, since an op does not see all that its own routes will meet.
static struct Candidate cheapest_candidate(struct Placer *p, int op, struct Window window,
                                           int old_site) {
  const struct OpRow *row = &p->graph->ops[op];
  const struct OpState *state = &p->ops[op];
  struct Candidate best = {.cost = BLOCKED};
  for (int index = 0; index < row->choice_count; index++) {
    const struct ChoiceRow *choice = &p->graph->choices[row->first_choice + index];
    const Cost *allowed = p->graph->sets[choice->sites].mask;
    for (int time = window.first; time <= window.last; time++) {
      Cost *costs = candidate_row(p, index, time - window.first);
      if (old_site != NONE && time == state->time) {
        costs[old_site] = min(costs[old_site] + (state->stays + 1) * p->weights.stay, BLOCKED);
      }
      FOR_BLOCKS(site, window.band) {
        AT(costs, site) = least(AT(costs, site), all(BLOCKED - 1)) | AT(allowed, site);
      }
      int site = cheapest_site(costs, window.band);
      if (costs[site] < best.cost) best = (struct Candidate){choice, site, time, costs[site]};
      p->steps += 15 + 3 * blocks_in(window.band);
    }
  }
  return best;
}

static void move_op(struct Placer *p, int op) {
  struct OpState *state = &p->ops[op];
  int old_site = state->site;
  if (old_site != NONE) lift(p, op);
  find_ties(p, op);
  guide(p, op);
  struct Window window = window_for(p, op);
  price_units(p, op, window);
  price_ties(p, &p->graph->ops[op], window);
  struct Candidate best = cheapest_candidate(p, op, window, old_site);
  p->moves++;
  p->steps += STEPS_PER_MOVE;
  if (best.site == old_site && best.time == state->time) {
    state->stays++;
  } else {
    state->stays = 0;
    state->moved_at = p->moves;
  }
  take_place(p, op, best.choice, best.site, best.time);
  connect_to_placed(p, op);
}
