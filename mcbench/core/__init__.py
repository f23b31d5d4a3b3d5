"""What everything else stands on: vectors, maths, streams, compilation, tallies, input checks."""
