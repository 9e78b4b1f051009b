"""Networks that answer for a batch of nodes of one large graph."""
