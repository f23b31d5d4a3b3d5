"""The figures of each kind of experiment. A module has `MEASURES`, `AXES` and `figures(tables)`."""
