"""An explanation of a run: its content, and the page that shows it."""
