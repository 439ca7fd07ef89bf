"""A launch stores only those words of its regions that are not constants."""

import cgra
from cgra.cost.host.estimate import changing_region_words


def test_constant_lengths_stand_in_the_table(write):
    source = "void k(int *a, int *b, int n) { for (int i = 0; i < %s; i++) b[i] = a[i] + 1; }"

    def stored(count):
        config = {"kernel": str(write("k.c", source % count)), "model": "tinyml4x4"}
        [loop] = cgra.map(config | {"passes": "default"}).loops
        assert len(loop.manifest.region_words) == 6
        return len(changing_region_words(loop.manifest))

    assert stored("40") == 2
    assert stored("n") >= 4
