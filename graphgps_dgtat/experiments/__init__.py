"""Many runs at once: searches for settings, and the experiments behind tables and figures."""
