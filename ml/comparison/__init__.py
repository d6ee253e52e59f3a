"""Before and after a change: matched hours, control sensors, and a confidence interval."""
