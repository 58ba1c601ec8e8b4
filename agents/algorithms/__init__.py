"""The built-in algorithms. Each file holds a decision rule; shapes that several share have files of their own."""
