"""Questions that are not scenarios: is a bound false, how many samples, do two runs agree."""
