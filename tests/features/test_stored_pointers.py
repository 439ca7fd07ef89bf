"""Loops that keep the host's 64-bit pointers in memory, on arrays of 16 and 32 bits."""

import pytest

from cgra.flow.config.job import load_job
from cgra.flow.running import run_job

LISTS = """#include <stdint.h>
#include <stdlib.h>
struct node { struct node *next, *stop; short value; };
struct node pool[9], *found[9], *head;
uintptr_t gaps;
void kernel(struct node *list, int n) {
  for (int i = 0; i < n; i++) found[i] = &pool[i].value == &list->value ? 0 : pool + i;
  struct node *reversed = 0;
  while (list) {
    struct node *next = list->next;
    list->next = reversed;
    reversed = list;
    list = next;
  }
  head = reversed;
  for (struct node *p = reversed; p && p != p->stop; p = p->next) {
    p->value += p < pool;
    gaps += (uintptr_t)p->next >> 12;
  }
}
int main(void) {
  struct node *list = 0;
  for (int i = 0; i < 9; i++) {
    struct node *fresh = i % 2 ? malloc(sizeof *fresh) : &pool[i];
    /* This differs from the node's own address only in its upper half. */
    *fresh = (struct node){list, (struct node *)((uintptr_t)fresh + (1ull << 32)), i};
    list = fresh;
  }
  kernel(list, 9);
}"""

LETTERS = """#include <stdlib.h>
#include <string.h>
char *words[4], spare[SPARE];
int kernel(int n) {
  int sum = spare[n];
  for (int i = 0; i < n; i++) sum += *words[i];
  return sum;
}
int main(void) {
  spare[4] = 1;
  for (int i = 0; i < 4; i++) words[i] = WORD;
  return !kernel(4);
}"""


def run(write, source, model, **settings):
    config = {"kernel": str(write("k.c", source)), "function": "kernel", "entry": "main"}
    return run_job(load_job(config | {"model": model} | settings))


@pytest.mark.parametrize(
    ("model", "engine"), [({"extends": "mesh4x4", "width": 16}, "numpy"), ("tinyml4x4", "native")]
)
def test_pointers_are_loaded_stored_compared_and_handed_back(write, model, engine):
    result = run(write, LISTS, model, engine=engine)
    assert result.status == "match", result.reason
    assert [loop.launches for loop in result.loops] == [1, 1, 1]
    assert all(loop.graph.host_addresses for loop in result.loops)


@pytest.mark.parametrize(
    ("defines", "why"),
    [
        ({"SPARE": 30000, "WORD": "spare + i + 1"}, "bytes with their margins"),
        ({"SPARE": 8, "WORD": "strerror(i)"}, "also uses the C library's memory"),
    ],
)
def test_memory_that_low_bits_cannot_tell_apart_stays_with_the_host(write, defines, why):
    result = run(write, LETTERS, {"extends": "mesh4x4", "width": 16}, defines=defines)
    [loop] = result.host_loops
    assert why in loop.reason
    assert "has addresses of 16 bits" in loop.reason
