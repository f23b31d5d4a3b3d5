"""From a scenario to stored results: the registry, scheduling and executors."""
