"""Times tegel beside its peers. docs/performance.md has the method, and bench/run starts it."""
