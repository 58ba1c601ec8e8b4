"""What people read after a run: the summary table, the figures and the page."""
