/* The placer's state, and the bookkeeping of its resources.
 *
 * Location l is place l % PLACES of PE l / PLACES: its output, a register, or the write port that
 * lets an op fill one register. A location "at time t" is what it has after instruction t. */

enum { OUTPUT = 0, PORT = PLACES - 1, MOST_LOCATIONS = MOST_PES * PLACES, SEEN = 5 };
/* How far before its use an invariant may set out, and so how far times go below 0. */
enum { LEAD = 4, TIMES = MOST_TIME + 2 * LEAD };
/* Few values ever share a resource, since each pays for all the others. */
enum { MOST_OWNERS = 12, MOST_CLAIMS = 3 * TIMES + MOST_SLOTS };
enum { FAR = 1 << 28 };

/* What using a free resource costs. A register is cheapest, as it leaves the PE free. */
enum { REGISTER_COST = 1, OUTPUT_COST = 3, MOVE_COST = 2 };
enum { FIRST_PRICE = 12, FIRST_EDGE_PRICE = 40, FIRST_STALL_PRICE = 12, MOST_STALL_PRICE = 400 };

struct Owner { int key, uses; };
struct Resource { int count, price; struct Owner owners[MOST_OWNERS]; };
struct Claim { int resource, key; };
struct Step { int location, time; };

/* Its steps run backwards, from the use. It is `broken` if its placed ends have no way. */
struct Route {
  bool broken;
  int price, length, claim_count;
  struct Step steps[2 * TIMES];
  struct Claim claims[MOST_CLAIMS];
};

/* `output` and `stream` are the resources that the task takes, or -1. */
struct Site { bool placed; int pe, time, output, stream; };

struct Placer {
  struct PlacerRecord *job;
  const struct TaskRecord *tasks;
  const struct EdgeRecord *edges;
  int task_count, edge_count, pes, cols, registers, slots, inner_slot, locations, resource_count;
  int stall_price;
  uint64_t work, random;
  int sees[MOST_PES][SEEN], hops[MOST_PES][MOST_PES];
  int first_incident[MOST_TASKS + 1], incident[2 * MOST_EDGES];
  struct Site sites[MOST_TASKS];
  struct Route routes[MOST_EDGES];
  struct Resource resources[MOST_SLOTS * MOST_LOCATIONS + 2 * MOST_PES];
  /* By time + LEAD: a location's least cost, the step that it comes from, and a site's cost. */
  int field[TIMES][MOST_LOCATIONS];
  int16_t from[TIMES][MOST_LOCATIONS];
  int site_costs[TIMES][MOST_PES];
};

static int least(int a, int b) { return a < b ? a : b; }
static int most(int a, int b) { return a > b ? a : b; }

static int random_below(struct Placer *p, int bound) {
  p->random = p->random * 6364136223846793005ull + 1442695040888963407ull;
  return (p->random >> 33) % bound;
}

static int slot_of(const struct Placer *p, int time) { return (time + LEAD * p->slots) % p->slots; }

static int resource_at(const struct Placer *p, int location, int time) {
  return slot_of(p, time) * p->locations + location;
}

/* One value at one time. Under a schedule that repeats, its other times are other iterations'. */
static int key_of(int source, int time) {
  return ((source + MOST_EDGES) * TIMES + time + LEAD) * PLACES;
}

static int resident_key(int source) { return key_of(source, -LEAD) + PORT; }

static int other_end(const struct Placer *p, int edge, int task) {
  return p->edges[edge].source == task ? p->edges[edge].target : p->edges[edge].source;
}

static inline int cost_of(const struct Resource *resource, int key, int base) {
  int history = (resource->price - FIRST_PRICE) >> 3;
  for (int at = 0; at < resource->count; at++)
    if (resource->owners[at].key == key) return (resource->count - 1) * resource->price;
  return base + history + resource->count * resource->price;
}

/* An owner that does not fit is left out. The resource is overused all the same. */
static bool claim(struct Placer *p, int index, int key) {
  struct Resource *resource = &p->resources[index];
  for (int at = 0; at < resource->count; at++)
    if (resource->owners[at].key == key) return resource->owners[at].uses++, true;
  if (resource->count == MOST_OWNERS) return false;
  resource->owners[resource->count++] = (struct Owner){key, 1};
  return true;
}

static void release(struct Placer *p, int index, int key) {
  struct Resource *resource = &p->resources[index];
  for (int at = 0; at < resource->count; at++)
    if (resource->owners[at].key == key && !--resource->owners[at].uses)
      resource->owners[at] = resource->owners[--resource->count];
}

static int round_distance(int a, int b, int size) {
  int gap = a > b ? a - b : b - a;
  return least(gap, size - gap);
}

static void set_up(struct Placer *p, struct PlacerRecord *job) {
  int rows = job->rows, cols = job->cols, used = 0;
  p->job = job;
  p->tasks = job->tasks, p->task_count = job->task_count;
  p->edges = job->edges, p->edge_count = job->edge_count;
  p->pes = rows * cols, p->cols = cols, p->registers = job->registers;
  p->slots = job->slots, p->inner_slot = job->inner_slot;
  p->locations = p->pes * PLACES;
  p->resource_count = p->slots * p->locations + 2 * cols;
  p->random = job->seed * 0x9e3779b97f4a7c15ull + 1;
  for (int pe = 0; pe < p->pes; pe++) {
    int row = pe / cols, col = pe % cols;
    int sees[SEEN] = {pe, row * cols + (col + cols - 1) % cols, row * cols + (col + 1) % cols,
                      (row + rows - 1) % rows * cols + col, (row + 1) % rows * cols + col};
    for (int k = 0; k < SEEN; k++) p->sees[pe][k] = sees[k];
    for (int to = 0; to < p->pes; to++)
      p->hops[pe][to] = round_distance(row, to / cols, rows) + round_distance(col, to % cols, cols);
  }
  for (int task = 0; task < p->task_count; task++) {
    for (int e = 0; e < p->edge_count; e++)
      if (p->edges[e].source == task || p->edges[e].target == task) p->incident[used++] = e;
    p->first_incident[task + 1] = used;
  }
}
