"""A month at a site or a sensor, against the limits of the site."""
