"""The Django apps, in the order that data flows: sensors, ingest, soundscape, then maps and listening."""
