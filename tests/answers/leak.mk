# Leaks.
