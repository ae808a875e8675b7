"""Our own models as environments, singly and as vectors."""
