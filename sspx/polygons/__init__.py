"""Labels as polygons that share their borders, in pixels or on the map."""
