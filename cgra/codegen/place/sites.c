/* Puts one task where it costs least, and takes it away again. */

/* Breaks ties, and now and then takes a site that is a little worse. */
enum { NOISE = 5 };

/* The cycles of a slot's instruction, with `extra` on `pe` too unless it is -1. */
static int slot_cycles(const struct Placer *p, int slot, int extra, int pe) {
  int cycles = 1;
  uint8_t accesses[MOST_PES] = {0};
  for (int task = 0; task < p->task_count; task++) {
    const struct TaskRecord *record = &p->tasks[task];
    const struct Site *site = &p->sites[task];
    if (record->cycles == 1 && !record->is_access) continue;
    if (task != extra && !(site->placed && slot_of(p, site->time) == slot)) continue;
    int port = p->job->shared_bus ? 0 : (task == extra ? pe : site->pe) % p->cols;
    cycles = most(cycles, most(record->cycles, record->is_access ? 1 + ++accesses[port] : 1));
  }
  return cycles;
}

static int stream_resource(const struct Placer *p, int task, int pe) {
  int stream = p->tasks[task].stream;
  return stream ? p->slots * p->locations + (stream - 1) * p->cols + pe % p->cols : -1;
}

/* The price of an edge that has no way: more for each instruction that it lacks. */
static int broken_cost(const struct Placer *p, int edge, int from, int to, int gap) {
  int hops = p->edges[edge].kind == ORDER ? 0 : p->hops[from][to];
  return p->routes[edge].price * (1 + most(most(hops, 1) - gap, 1)) / 2;
}

static void add_input_costs(struct Placer *p, int index, int first, int last) {
  const struct EdgeRecord *edge = &p->edges[index];
  const struct Site *source = &p->sites[most(edge->source, 0)];
  int start = source->time, location;
  if (edge->kind != ORDER)
    start = spread(p, edge->source, read_time(p, edge, first), read_time(p, edge, last), false);
  for (int time = first; time <= last; time++)
    for (int pe = 0; pe < p->pes; pe++) {
      int read = read_time(p, edge, time), cost = edge->kind == KEEP ? 0 : FAR;
      if (read >= start) cost = edge->kind == ORDER ? 0 : use_cost(p, edge, pe, read, &location);
      if (cost >= FAR) cost = broken_cost(p, index, source->pe, pe, read + 1 - start);
      p->site_costs[time][pe] += cost;
    }
}

static void add_output_costs(struct Placer *p, int index, int first, int last) {
  const struct EdgeRecord *edge = &p->edges[index];
  const struct Site *use = &p->sites[edge->target];
  int read = read_time(p, edge, use->time);
  if (edge->kind != ORDER) gather(p, edge, first);
  for (int time = first; time <= last; time++)
    for (int pe = 0; pe < p->pes; pe++) {
      int cost = edge->kind == KEEP ? 0 : FAR;
      if (time <= read) cost = edge->kind == ORDER ? 0 : p->field[time + LEAD][pe * PLACES];
      if (cost >= FAR) cost = broken_cost(p, index, pe, use->pe, read + 1 - time);
      p->site_costs[time][pe] += cost;
    }
}

/* A value that comes back to its own op is taken to wait in one of that PE's locations. */
static void add_recurrence_costs(struct Placer *p, int first, int last) {
  for (int pe = 0; pe < p->pes && p->slots > 1; pe++) {
    int cost = FIRST_EDGE_PRICE;
    for (int place = 0; place <= p->registers; place++)
      cost = least(cost, resident_cost(p, pe * PLACES + place, -1));
    for (int time = first; time <= last; time++) p->site_costs[time][pe] += cost;
  }
}

static void set_own_costs(struct Placer *p, int task, int first, int last) {
  const struct TaskRecord *record = &p->tasks[task];
  bool is_slow = record->cycles > 1 || record->is_access;
  for (int time = first; time <= last; time++) {
    int slot = slot_of(p, time), stalls[MOST_PES] = {0};
    int now = is_slow ? slot_cycles(p, slot, -1, 0) : 0;
    for (int col = 0; col < p->cols && is_slow; col++)
      stalls[col] = col && p->job->shared_bus ? stalls[0] : slot_cycles(p, slot, task, col) - now;
    for (int pe = 0; pe < p->pes; pe++) {
      int cost = cost_of(&p->resources[resource_at(p, pe * PLACES, time)], -1, 0);
      if (record->stream) cost += cost_of(&p->resources[stream_resource(p, task, pe)], -1, 0);
      cost += p->stall_price * stalls[pe % p->cols];
      p->site_costs[time][pe] = cost + random_below(p, NOISE);
    }
  }
  p->work += (last - first + 1) * p->pes / 2;
}

static bool has_room(const struct Placer *p, int resource) {
  return resource < 0 || p->resources[resource].count < MOST_OWNERS;
}

static void choose_site(struct Placer *p, int task) {
  const struct TaskRecord *record = &p->tasks[task];
  struct Site *site = &p->sites[task];
  int first = record->earliest, last = record->latest;
  int64_t best = INT64_MAX;
  set_own_costs(p, task, first, last);
  for (int k = p->first_incident[task]; k < p->first_incident[task + 1]; k++) {
    int edge = p->incident[k], other = other_end(p, edge, task);
    if (other == task) add_recurrence_costs(p, first, last);
    else if (other >= 0 && !p->sites[other].placed) continue;
    else if (p->edges[edge].source == task) add_output_costs(p, edge, first, last);
    else add_input_costs(p, edge, first, last);
  }
  for (int time = first; time <= last; time++)
    for (int pe = 0; pe < p->pes && slot_of(p, time) != p->inner_slot; pe++)
      if (record->pes >> pe & 1 && p->site_costs[time][pe] < best)
        best = p->site_costs[time][pe], site->pe = pe, site->time = time;
}

static void place(struct Placer *p, int task) {
  const struct TaskRecord *record = &p->tasks[task];
  struct Site *site = &p->sites[task];
  if (record->role == OP) choose_site(p, task);
  else site->pe = record->location / PLACES, site->time = record->earliest;
  site->placed = true;
  int location = output_location(p, task, site->pe);
  site->output = record->role == SINK ? -1 : resource_at(p, location, site->time);
  site->stream = stream_resource(p, task, site->pe);
  /* A claim that is left out could hide a conflict later, so the search ends there. */
  if (!has_room(p, site->output) || !has_room(p, site->stream)) p->work += p->job->allowance;
  if (site->output >= 0) claim(p, site->output, key_of(task, site->time));
  if (site->stream >= 0) claim(p, site->stream, task);
  for (int k = p->first_incident[task]; k < p->first_incident[task + 1]; k++) {
    int other = other_end(p, p->incident[k], task);
    if (other < 0 || p->sites[other].placed) route(p, p->incident[k]);
  }
}

static void rip_up(struct Placer *p, int task) {
  struct Site *site = &p->sites[task];
  if (!site->placed) return;
  for (int k = p->first_incident[task]; k < p->first_incident[task + 1]; k++)
    unroute(p, p->incident[k]);
  if (site->output >= 0) release(p, site->output, key_of(task, site->time));
  if (site->stream >= 0) release(p, site->stream, task);
  site->placed = false;
}
