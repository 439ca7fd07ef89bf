extends: mesh4x4
custom_ops:
  maximum: {at: [[1, 1]], latency: 2}
  packed: {pattern: "add(mul(a, b), c)", at: none}
kinds:
  big: {at: [[2, 2]], ops: {packed: {latency: 3}}}
energy: {ops: {maximum: 1000}}
