"""From frames to what people read: levels, presence, events and pleasantness."""
