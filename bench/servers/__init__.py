"""Real servers on 127.0.0.1, and a proxy that misbehaves, for the tests and the benchmarks."""
