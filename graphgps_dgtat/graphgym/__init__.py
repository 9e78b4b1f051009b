"""Config keys, registration and adapters: the only reader of GraphGym's ``cfg``."""
