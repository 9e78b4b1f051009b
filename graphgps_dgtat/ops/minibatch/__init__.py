"""Drawing the nodes and edges of a mini-batch."""
