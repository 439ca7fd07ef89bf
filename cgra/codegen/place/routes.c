/* The cheapest ways of a value through time, by dynamic programming over the instructions.
 *
 * From one instruction to the next a value stays where it is, or a PE moves it to its own output
 * from a neighbour's output or its own register. What is in an output can enter one of that PE's
 * registers in the same instruction. An invariant has no op: it starts in a location that it keeps
 * through all slots. While an inner loop runs, nothing moves, and what that loop writes is lost. */

/* In `from`, beside the location of the instruction before. */
enum { START = -1, RESIDENT = -2, WRITTEN = -3 };

static int read_time(const struct Placer *p, const struct EdgeRecord *edge, int time) {
  return time + edge->lag - (edge->kind != KEEP);
}

static int base_cost(int location) {
  return location % PLACES == OUTPUT ? OUTPUT_COST : REGISTER_COST;
}

static int resident_cost(const struct Placer *p, int location, int key) {
  if (p->job->overwritten[location]) return FAR;
  int cost = 0;
  for (int slot = 0; slot < p->slots; slot++)
    cost += cost_of(&p->resources[slot * p->locations + location], key, base_cost(location));
  return cost;
}

static int cheapest_read(const struct Placer *p, const int *costs, int pe, bool flags, int *found) {
  int best = pe * PLACES;
  for (int k = 1; k < SEEN; k++)
    if (costs[p->sees[pe][k] * PLACES] < costs[best]) best = p->sees[pe][k] * PLACES;
  for (int r = 1; r <= p->registers && !flags; r++)
    if (costs[pe * PLACES + r] < costs[best]) best = pe * PLACES + r;
  *found = best;
  return costs[best];
}

/* Whether the way to `last` at `time` - 1 has `location` a whole number of passes earlier. */
static bool meets_itself(const struct Placer *p, int last, int location, int time) {
  for (int t = time - 1; last >= 0;) {
    if (last == location && (time - t) % p->slots == 0) return true;
    int from = p->from[t + LEAD][last];
    if (from == WRITTEN) last -= last % PLACES;
    else last = from, t--;
  }
  return false;
}

static void write_registers(struct Placer *p, int source, int time, bool careful) {
  int *costs = p->field[time + LEAD], key = key_of(source, time);
  int16_t *from = p->from[time + LEAD];
  const struct Resource *resources = &p->resources[resource_at(p, 0, time)];
  for (int output = 0; output < p->locations; output += PLACES) {
    if (costs[output] >= FAR) continue;
    for (int r = 1; r <= p->registers; r++) {
      int cost = costs[output] + cost_of(&resources[output + r], key, REGISTER_COST) +
                 cost_of(&resources[output + PORT], key + r, 1);
      if (cost >= costs[output + r]) continue;
      if (careful && meets_itself(p, from[output], output + r, time)) continue;
      costs[output + r] = cost, from[output + r] = WRITTEN;
    }
  }
}

static void advance(struct Placer *p, int source, int time, bool careful) {
  const int *before = p->field[time - 1 + LEAD];
  int *costs = p->field[time + LEAD], key = key_of(source, time);
  int16_t *from = p->from[time + LEAD];
  const struct Resource *resources = &p->resources[resource_at(p, 0, time)];
  bool frozen = slot_of(p, time) == p->inner_slot;
  for (int pe = 0; pe < p->pes; pe++)
    for (int place = 0; place <= p->registers; place++) {
      int location = pe * PLACES + place, cost = before[location], way = location;
      if (cost < FAR && careful && meets_itself(p, location, location, time)) cost = FAR;
      if (frozen && p->job->overwritten[location]) cost = FAR;
      if (place == OUTPUT && !frozen) {
        int read, moved = cheapest_read(p, before, pe, false, &read) + MOVE_COST;
        if (moved < cost && !(careful && meets_itself(p, read, location, time)))
          cost = moved, way = read;
      }
      if (cost < FAR) cost += cost_of(&resources[location], key, base_cost(place));
      costs[location] = cost;
      from[location] = way;
    }
  if (!frozen) write_registers(p, source, time, careful);
}

static int output_location(const struct Placer *p, int task, int pe) {
  return p->tasks[task].role == OP ? pe * PLACES : p->tasks[task].location;
}

/* Fills the field from the time that it returns up to `last`. An invariant is used from `first`
 * on. Only a `careful` search keeps a way clear of its own earlier iterations. */
static int spread(struct Placer *p, int source, int first, int last, bool careful) {
  int start = source < 0 ? first - LEAD + 1 : p->sites[source].time, homes[MOST_LOCATIONS];
  if (start > last) return start;
  for (int location = 0; location < p->locations; location++) {
    p->field[start + LEAD][location] = FAR;
    bool is_home = source < 0 && location % PLACES <= p->registers;
    homes[location] = is_home ? resident_cost(p, location, resident_key(source)) : FAR;
  }
  if (source >= 0) {
    int location = output_location(p, source, p->sites[source].pe);
    p->field[start + LEAD][location] = 0, p->from[start + LEAD][location] = START;
    if (p->tasks[source].role == OP) write_registers(p, source, start, false);
  }
  for (int time = start; time <= last; time++) {
    if (time > start) advance(p, source, time, careful && time - start >= p->slots);
    for (int location = 0; location < p->locations && source < 0; location++)
      if (homes[location] < FAR && homes[location] <= p->field[time + LEAD][location]) {
        p->field[time + LEAD][location] = homes[location];
        p->from[time + LEAD][location] = RESIDENT;
      }
  }
  p->work += (last - start + 1 + (source < 0) * p->slots / 2) * p->pes;
  return start;
}

/* The cost of the edge's use on `pe`, from the field at `time`, and the location that it reads. */
static int use_cost(const struct Placer *p, const struct EdgeRecord *edge, int pe, int time,
                    int *found) {
  const int *costs = p->field[time + LEAD];
  if (edge->kind == OPERAND || edge->kind == FLAGS)
    return cheapest_read(p, costs, pe, edge->kind == FLAGS, found);
  *found = edge->kind == EXACT ? p->tasks[edge->target].location : 0;
  for (int location = 0; location < p->locations && edge->kind == KEEP; location++)
    if (location % PLACES <= p->registers && costs[location] < costs[*found]) *found = location;
  return costs[*found];
}

static bool can_use(const struct Placer *p, const struct EdgeRecord *edge, int pe, int location) {
  if (edge->kind == EXACT) return location == p->tasks[edge->target].location;
  if (edge->kind == KEEP) return true;
  if (location % PLACES == OUTPUT) return p->hops[pe][location / PLACES] <= 1;
  return edge->kind == OPERAND && location / PLACES == pe;
}

/* The other way round: fills the field, from `first` on, with the cost of going on to the use. */
static void gather(struct Placer *p, const struct EdgeRecord *edge, int first) {
  const struct Site *use = &p->sites[edge->target];
  int last = read_time(p, edge, use->time), entering[MOST_LOCATIONS];
  for (int time = last; time >= first; time--) {
    int *costs = p->field[time + LEAD], key = key_of(edge->source, time);
    const struct Resource *resources = &p->resources[resource_at(p, 0, time)];
    bool frozen = slot_of(p, time) == p->inner_slot;
    bool next_frozen = slot_of(p, time + 1) == p->inner_slot;
    for (int pe = 0; pe < p->pes; pe++) {
      int output = pe * PLACES;
      for (int location = output; location <= output + p->registers; location++) {
        if (time == last) costs[location] = can_use(p, edge, use->pe, location) ? 0 : FAR;
        else if (next_frozen) costs[location] = entering[location];
        else costs[location] = least(entering[location], entering[output] + MOVE_COST);
      }
      for (int k = 1; k < SEEN && time < last && !next_frozen; k++)
        costs[output] = least(costs[output], entering[p->sees[pe][k] * PLACES] + MOVE_COST);
      for (int r = 1; r <= p->registers && !frozen; r++) {
        int writing = 1 + cost_of(&resources[output + r], key, REGISTER_COST);
        costs[output] = least(costs[output], costs[output + r] + writing);
      }
    }
    for (int pe = 0; pe < p->pes; pe++)
      for (int place = 0; place <= p->registers; place++) {
        int location = pe * PLACES + place;
        bool is_lost = costs[location] >= FAR || (frozen && p->job->overwritten[location]);
        entering[location] =
            is_lost ? FAR : costs[location] + cost_of(&resources[location], key, base_cost(place));
      }
  }
  p->work += most(last - first + 1, 0) * p->pes;
}

static void claim_for(struct Placer *p, struct Route *route, int resource, int key) {
  if (claim(p, resource, key)) route->claims[route->claim_count++] = (struct Claim){resource, key};
  else route->broken = true;
}

static void unroute(struct Placer *p, int edge) {
  struct Route *route = &p->routes[edge];
  for (int at = 0; at < route->claim_count; at++)
    release(p, route->claims[at].resource, route->claims[at].key);
  route->broken = route->length = route->claim_count = 0;
}

static void follow(struct Placer *p, struct Route *route, int source, int location, int time) {
  for (;;) {
    int from = p->from[time + LEAD][location], key = key_of(source, time);
    route->steps[route->length++] = (struct Step){location, from == RESIDENT ? ALWAYS : time};
    for (int slot = 0; slot < p->slots && from == RESIDENT; slot++)
      claim_for(p, route, resource_at(p, location, slot), resident_key(source));
    if (from == START || from == RESIDENT) return;
    claim_for(p, route, resource_at(p, location, time), key);
    if (from == WRITTEN) {
      int place = location % PLACES;
      location -= place;
      claim_for(p, route, resource_at(p, location + PORT, time), key + place);
    } else {
      location = from, time--;
    }
  }
}

/* Both ends are placed. What is made after its loop has ended need not be kept. */
static void route(struct Placer *p, int index) {
  const struct EdgeRecord *edge = &p->edges[index];
  const struct Site *use = &p->sites[edge->target];
  struct Route *route = &p->routes[index];
  int time = read_time(p, edge, use->time), location;
  bool too_early = edge->source >= 0 && time < p->sites[edge->source].time;
  if (too_early || edge->kind == ORDER) {
    route->broken = too_early && edge->kind != KEEP;
    return;
  }
  spread(p, edge->source, time, time, true);
  if (use_cost(p, edge, use->pe, time, &location) >= FAR) route->broken = true;
  else follow(p, route, edge->source, location, time);
}
