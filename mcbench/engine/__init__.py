"""The bandit loop, the ways in which it picks an arm, and leaping."""
