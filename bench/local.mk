# Measurements, which no test depends on.
