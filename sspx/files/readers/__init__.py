"""One module for each decoder. A raster format's module has ``open_frames(file)``, which gives `decoding.Frames`."""
