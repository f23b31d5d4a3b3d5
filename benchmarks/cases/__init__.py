"""Every benchmark, by name. All are timed on one core."""

from benchmarks.cases import bandits, commands, kinds, tails

CASES = tails.CASES | bandits.CASES | kinds.CASES | commands.CASES
