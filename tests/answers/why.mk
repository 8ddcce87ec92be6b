# The cause of an OOM.
