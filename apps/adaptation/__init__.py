"""A site's own presence model: made from its frames, scored, accepted and rolled back."""
