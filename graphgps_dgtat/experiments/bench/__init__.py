"""The measurements behind ``dgtat bench``."""
