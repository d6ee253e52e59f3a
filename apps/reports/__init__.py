"""Before and after, monthly reports, and exports."""
