"""Streets, buildings, parks and water from the files that a town's GIS gives. Nothing here touches the database."""
