"""``dgtat reproduce brec``: which pairs of graphs a model can tell apart."""
