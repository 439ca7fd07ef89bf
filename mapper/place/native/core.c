// The placer and router. They are compiled as one unit, in which each file builds on those before.
// `records.h` is generated from records.py, and has all that Python shares with this code.

#include "records.h"

#include "costs.h"

// What never changes in a search.
#include "network.c"
#include "distances.c"
#include "graph.c"
#include "homes.c"

// One run at one II.
#include "placer.h"
#include "slots.c"
#include "sweeps.c"
#include "routes.c"
#include "ties.c"
#include "guidance.c"
#include "banks.c"
#include "moves.c"
#include "order.c"
#include "tiles.c"
#include "negotiation.c"
#include "lifetime.c"
