// What it costs an access to issue in the same cycle as others that need its bank.
//
// The price is only guidance: a mapping whose accesses meet is legal, and stalls.

// A chance of meeting is in 256ths, as mapper/spreading.py writes it.
enum { CERTAIN = 256 };

// The chances that the op, issued at `time`, meets each placed access, added up.
static int meetings_at(struct Placer *p, int op, int time) {
  const struct Meetings *meetings = &p->meetings;
  if (!meetings->count || meetings->access_of[op] == NONE) return 0;
  const int *chances = meetings->chances + meetings->access_of[op] * meetings->count * meetings->period;
  int sum = 0;
  for (int index = 0; index < meetings->count; index++) {
    int other = meetings->ops[index];
    int later = time - p->ops[other].time;
    if (other == op || !is_placed(p, other) || later % p->ii) continue;
    int stages = later / p->ii % meetings->period;
    sum += chances[index * meetings->period + (stages < 0 ? stages + meetings->period : stages)];
  }
  p->steps += 3 * meetings->count;
  return sum;
}

static int bank_cost(struct Placer *p, int op, int time) {
  return meetings_at(p, op, time) * p->meetings.price / CERTAIN;
}

// Each with a chance in proportion to its meetings. NONE if no two accesses meet.
static int access_that_meets(struct Placer *p) {
  int chosen = NONE, total = 0;
  for (int index = 0; index < p->meetings.count; index++) {
    int op = p->meetings.ops[index];
    int own = meetings_at(p, op, p->ops[op].time);
    total += own;
    if (own && random_below(&p->random, total) < own) chosen = op;
  }
  return chosen;
}
